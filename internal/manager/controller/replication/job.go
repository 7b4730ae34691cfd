package replication

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/kube/cache"
)

const (
	parallelJobs    = 8
	maxMessageBytes = 400
)

// job takes one object through a reconcile.
type job struct {
	*replication.Task
	rc *reconciliation

	found   replication.Existing
	receipt receipt
	// digest stands for all that the job is to write.
	digest [sha256.Size]byte
	// applies and prunes say what inspection left to do.
	applies, prunes bool
}

func (rc *reconciliation) jobs(ctx context.Context, plan replication.Plan) (jobs []*job) {
	active := func(name string) bool {
		namespace := rc.namespace(ctx, name)
		return namespace.UID != "" && namespace.DeletionTimestamp == nil
	}
	for _, task := range rc.subject.Tasks(plan, active) {
		if task.Key.GroupKind != (schema.GroupKind{Kind: "Namespace"}) || rc.namespace(ctx, task.Key.Name).DeletionTimestamp == nil {
			jobs = append(jobs, &job{Task: task, rc: rc, receipt: rc.memory.receipts[task.Key]})
		}
	}
	return jobs
}

// forEach runs one step of every job, and then gathers the inventory anew.
func (rc *reconciliation) forEach(jobs []*job, step func(*job)) {
	var group errgroup.Group
	group.SetLimit(parallelJobs)
	for _, j := range jobs {
		group.Go(func() error { step(j); return nil })
	}
	_ = group.Wait() // Failures are on the items.
	rc.inventory = nil
	for _, j := range jobs {
		rc.inventory = append(rc.inventory, j.Items()...)
	}
	slices.SortFunc(rc.inventory, replication.CompareItems)
}

// inspect reads the object, and settles what the inventory must say before anything is written.
func (j *job) inspect(ctx context.Context, thorough bool) {
	err := j.takeDigest(ctx)
	unchanged := j.receipt.digest == j.digest &&
		!slices.ContainsFunc(j.Wanted, func(item replication.Item) bool { return item.Status.Status != metav1.ConditionTrue })
	if len(j.Stale) == 0 && (len(j.Wanted) == 0 || unchanged && !thorough) {
		return
	}
	if err == nil {
		err = j.look(ctx)
	}
	if err != nil {
		j.failWanted(err)
		j.failStale(err)
		return
	}
	j.prunes = len(j.Stale) > 0
	if len(j.Wanted) > 0 && (!unchanged || j.found.Object == nil || j.found.Object.ResourceVersion != j.receipt.resourceVersion) {
		j.checkOwnership()
	}
}

func (j *job) takeDigest(ctx context.Context) error {
	hash := sha256.New()
	// A namespace that was made anew has lost its objects.
	fmt.Fprintln(hash, j.rc.namespace(ctx, j.Key.Namespace).UID, j.rc.identity.Username, j.rc.subject.Spares(j.Key))
	for _, item := range j.Wanted {
		fmt.Fprintln(hash, item.ItemID)
		if err := json.NewEncoder(hash).Encode(item.Manifest); err != nil {
			return err
		}
	}
	hash.Sum(j.digest[:0])
	return nil
}

func (j *job) look(ctx context.Context) error {
	trackers, err := cache.Trackers(ctx, j.rc.Client, j.Key)
	if err != nil {
		return err
	}
	isSelf := func(other replication.Replication) bool { return other.UID == j.rc.subject.UID }
	j.found = replication.Existing{Others: slices.DeleteFunc(trackers, isSelf)}
	resource, err := j.resource(ctx, "")
	if errors.Is(err, errNotServed) && len(j.Wanted) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	object, err := resource.Get(ctx, j.Key.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		j.found.Object = &object.ObjectMeta
	case apierrors.IsForbidden(err) && len(j.Wanted) == 0 && !slices.ContainsFunc(j.Stale, mayHaveWritten):
		// Otherwise asking for what one may not have would block deletion for ever.
	case !apierrors.IsNotFound(err):
		return err
	}
	return nil
}

// mayHaveWritten is false for an item that never got as far as the check of ownership.
func mayHaveWritten(item v1beta2.ProcessedItem) bool {
	return item.Status.Created || !item.Status.LastApply.IsZero() || item.Status.Status != metav1.ConditionFalse
}

func (j *job) checkOwnership() {
	j.receipt = receipt{}
	created, err := j.rc.subject.CheckOwnership(j.Task, j.found)
	if errors.Is(err, replication.ErrForeign) {
		rest := slices.DeleteFunc(slices.Clone(j.Wanted), func(item replication.Item) bool { return item.SkipIfForeign })
		if len(rest) < len(j.Wanted) {
			j.Wanted = rest
			if len(rest) > 0 {
				j.checkOwnership()
			}
			return
		}
	} else if err != nil {
		j.failWanted(err)
		return
	}
	for i := range j.Wanted {
		status := &j.Wanted[i].Status
		status.Created = created
		if status.Status == "" {
			status.Type, status.Status = v1beta2.ReadyCondition, metav1.ConditionUnknown
		}
	}
	j.applies = err == nil
	if err != nil {
		j.failWanted(err)
	}
}

func (j *job) failWanted(err error) {
	j.receipt = receipt{}
	for i := range j.Wanted {
		fail(&j.Wanted[i].ProcessedItem, err)
	}
}

func (j *job) failStale(err error) {
	for i := range j.Stale {
		fail(&j.Stale[i], fmt.Errorf("pruning: %w", err))
	}
}

// fail keeps Created and LastApply, without which the object would never be pruned.
func fail(item *v1beta2.ProcessedItem, err error) {
	message := err.Error()
	if item.Group == corev1.GroupName && item.Kind == "Secret" {
		message = withoutValues(err)
	}
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "..."
	}
	item.Status.Type, item.Status.Status, item.Status.Message = v1beta2.ReadyCondition, metav1.ConditionFalse, message
}

// withoutValues drops the text of an answer in which the API server may quote what it was sent.
func withoutValues(err error) string {
	var answer *apierrors.StatusError
	if !errors.As(err, &answer) || apierrors.IsForbidden(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return err.Error()
	}
	message := fmt.Sprintf("the API server refused the Secret with status %d", answer.ErrStatus.Code)
	for _, cause := range causesOf(err) {
		message += fmt.Sprintf("; %s: %s", cause.Field, cause.Type)
	}
	return message + " (its words are withheld, since they may quote the content)"
}

func causesOf(err error) []metav1.StatusCause {
	var answer *apierrors.StatusError
	if errors.As(err, &answer) && answer.ErrStatus.Details != nil {
		return answer.ErrStatus.Details.Causes
	}
	return nil
}
