package self

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestOneTenantCannotTakeEveryReport(t *testing.T) {
	var s Server
	var leave func()
	var err error
	for range maxInFlight {
		if leave, err = s.enter("oil"); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := s.enter("oil"); !apierrors.IsTooManyRequests(err) {
		t.Errorf("one more got %v", err)
	}
	if _, err := s.enter("gas"); err != nil {
		t.Errorf("another Tenant got %v", err)
	}
	leave()
	if _, err := s.enter("oil"); err != nil {
		t.Errorf("after one had left, the next got %v", err)
	}
}
