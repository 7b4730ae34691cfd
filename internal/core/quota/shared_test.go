package quota_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/internal/core/quota"
)

func memory(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(amount)}
}

func TestANamespaceMayUseWhatItHasAndWhatIsLeft(t *testing.T) {
	for name, c := range map[string]struct {
		own, others corev1.ResourceList
		used, hard  string
	}{
		"nothing reported":             {used: "0", hard: "4Gi"},
		"only its own":                 {own: memory("1Gi"), used: "1Gi", hard: "4Gi"},
		"only the others'":             {others: memory("1Gi"), used: "1Gi", hard: "3Gi"},
		"both":                         {own: memory("512Mi"), others: memory("1Gi"), used: "1536Mi", hard: "3Gi"},
		"spelled differently":          {own: memory("1073741824"), others: memory("1Gi"), used: "2Gi", hard: "3Gi"},
		"full":                         {own: memory("1Gi"), others: memory("3Gi"), used: "4Gi", hard: "1Gi"},
		"overdrawn":                    {own: memory("2Gi"), others: memory("3Gi"), used: "5Gi", hard: "2Gi"},
		"full before it has reported":  {others: memory("4Gi"), used: "4Gi", hard: "0"},
		"a resource that has no limit": {own: pods(3), used: "0", hard: "4Gi"},
	} {
		shared := quota.Share(memory("4Gi"), c.own, c.others)
		hard := shared.Hard(c.own)
		if shared.Used.Memory().String() != c.used || hard.Memory().String() != c.hard || len(hard) != 1 || len(shared.Used) != 1 {
			t.Errorf("%s: used is %v and hard %v, want %s and %s of memory alone", name, shared.Used, hard, c.used, c.hard)
		}
	}
}

func TestNoSingleNamespaceCanOverdrawASharedLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(0, 50).Draw(t, "limit")
		counts := rapid.SliceOfN(rapid.IntRange(0, 15), 1, 6).Draw(t, "counts")
		var usages []corev1.ResourceList
		total := 0
		for _, count := range counts {
			usages, total = append(usages, pods(count)), total+count
		}
		shared := quota.Share(pods(limit), usages...)
		for i, count := range counts {
			hard := shared.Hard(usages[i])
			allowed := int(hard.Pods().Value())
			if allowed < count {
				t.Fatalf("a namespace that has %d may have %d", count, allowed)
			}
			if filled := total - count + allowed; filled != max(limit, total) {
				t.Fatalf("if namespace %d used all it may, the Tenant would have %d", i, filled)
			}
		}
	})
}
