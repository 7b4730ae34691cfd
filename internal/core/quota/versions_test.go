package quota_test

import (
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/internal/core/quota"
)

func TestAClaimEndsWithTheVersionThatItReplaces(t *testing.T) {
	at := func(version string, count int) quota.Stored {
		return quota.Stored{"a": {UID: "a", Version: version, Amounts: pods(count)}}
	}
	ledger, err := quota.Ledger{}.Reserve("a", quota.Usage{UID: "a", Amounts: pods(5)}, pods(5), at("1", 1), start)
	if err != nil {
		t.Fatal(err)
	}
	if before, after := ledger.Settle(at("1", 1), start), ledger.Settle(at("2", 0), start); len(before) != 1 || len(after) != 0 {
		t.Errorf("open before the write: %v, and after: %v", before, after)
	}
}

func TestNoOrderOfResizesPassesTheLimit(t *testing.T) {
	const limit = 10
	type write struct {
		key, replaces string
		size          int
	}
	rapid.Check(t, func(t *rapid.T) {
		ledger, stored, version := quota.Ledger{}, quota.Stored{}, 0
		var admitted []write
		t.Repeat(map[string]func(*rapid.T){
			"admit": func(t *rapid.T) {
				w := write{key: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "key"), size: rapid.IntRange(0, limit).Draw(t, "size")}
				w.replaces = stored[w.key].Version
				if len(quota.Increase(stored[w.key].Amounts, pods(w.size))) > 0 {
					next, err := ledger.Reserve(w.key, quota.Usage{UID: types.UID(w.key), Amounts: pods(w.size)}, pods(limit), stored, start)
					if err != nil {
						return
					}
					ledger = next
				}
				admitted = append(admitted, w)
			},
			"store": func(t *rapid.T) {
				if len(admitted) == 0 {
					return
				}
				if w := rapid.SampledFrom(admitted).Draw(t, "write"); w.replaces == stored[w.key].Version {
					version++
					stored[w.key] = quota.Usage{UID: types.UID(w.key), Version: strconv.Itoa(version), Amounts: pods(w.size)}
				}
			},
			"": func(t *rapid.T) {
				if used := (quota.Ledger{}).Used(stored); used.Pods().Value() > limit {
					t.Fatalf("%s are stored", used.Pods())
				}
			},
		})
	})
}
