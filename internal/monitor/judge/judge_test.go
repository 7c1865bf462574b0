package judge_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/corpus"
	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/monitor/cache"
	"github.com/kedahealth/kedahealth/internal/monitor/judge"
	"github.com/kedahealth/kedahealth/internal/monitor/store"
	"github.com/kedahealth/kedahealth/internal/object"
)

const recordings = "keda-2.21.0_addon-0.15.0/"

// fixture is a judge whose feed has all that exists, and whose clock runs on from the recording's.
type fixture struct {
	*judge.Judge
	t       *testing.T
	store   *store.Store
	offset  time.Duration
	lookups atomic.Int64
}

func (f *fixture) Absent(ref object.Ref) object.Lookup {
	if ref.Namespace != "keda" && ref.Namespace != "" {
		f.lookups.Add(1)
	}
	return (&object.Snapshot{Complete: true}).Get(ref)
}

func (f *fixture) Source() store.Source      { return store.Source{Loaded: true} }
func (f *fixture) KEDA() object.Installation { return object.Installation{} }
func (f *fixture) Now() time.Time            { return time.Now().Add(f.offset) }

// start must be called in a synctest bubble.
func start(t *testing.T, objects []*unstructured.Unstructured, options judge.Options) *fixture {
	return startAt(t, object.NewSnapshot(objects).Time, objects, options)
}

func startAt(t *testing.T, now time.Time, objects []*unstructured.Unstructured, options judge.Options) *fixture {
	f := &fixture{t: t, store: store.New(store.Cluster), offset: time.Until(now)}
	f.Judge = judge.New(f.store, f, options)
	f.put(objects...)
	go f.Run(t.Context())
	synctest.Wait()
	return f
}

func (f *fixture) put(objects ...*unstructured.Unstructured) {
	for _, u := range objects {
		obj, err := cache.Pack(u)
		if err != nil {
			f.t.Fatal(err)
		}
		f.Put(obj)
	}
}

// expect compares the error findings, or else the states, of all that is served.
func (f *fixture) expect(want string) {
	f.t.Helper()
	synctest.Wait()
	var got []string
	for _, r := range f.store.Select(store.Filter{}).Live {
		summary := string(r.State)
		if len(r.Findings) > 0 && r.Findings[0].Severity == "error" {
			summary += ":" + r.Findings[0].ID
		}
		got = append(got, summary)
	}
	if strings.Join(got, " ") != want {
		f.t.Errorf("got %v, want %s", got, want)
	}
}

// Trimming, packing and the order of arrival must change nothing.
func TestAgreesWithExplainOnTheCorpus(t *testing.T) {
	for _, c := range corpus.Cases(t) {
		objects := corpus.Objects(t, c.Name)
		world := object.NewSnapshot(objects)
		world.Complete = true
		synctest.Test(t, func(t *testing.T) {
			atOnce := start(t, objects, judge.Options{})
			oneByOne := startAt(t, world.Time, nil, judge.Options{})
			for _, u := range objects {
				oneByOne.put(u)
				synctest.Wait()
			}
			for _, u := range objects {
				if !health.Supports(u.GroupVersionKind().GroupKind()) {
					continue
				}
				want := findings.Analyze(world, u)
				key := store.Key{Namespace: u.GetNamespace(), Kind: u.GetKind(), Name: u.GetName()}
				for _, f := range []*fixture{atOnce, oneByOne} {
					got := f.store.Select(store.FilterFor(key)).Live[0]
					if diff := cmp.Diff(want.Item(health.Policy{}), got.Item) + cmp.Diff(want.Chain(), f.Chain(key)); diff != "" {
						t.Errorf("%s, %s (-explain +serve):\n%s", c.Name, key.Kind, diff)
					}
					if text := fmt.Sprint(got, f.Chain(key)); strings.Contains(text, "EXAMPLE-") {
						t.Errorf("%s: a credential in %s", c.Name, text)
					}
				}
			}
		})
	}
}

func TestJudgesAgainOnlyWhatAChangeTouches(t *testing.T) {
	const name = recordings + "so-active.settled.yaml"
	objects, target := corpus.Objects(t, name), corpus.Object(t, name, "Deployment")
	synctest.Test(t, func(t *testing.T) {
		f := start(t, objects, judge.Options{})
		f.expect("Healthy")
		f.Delete(object.RefOf(target))
		f.expect("Healthy:target-missing")

		before := f.lookups.Load()
		other := target.DeepCopy()
		other.SetName("unrelated")
		f.put(other)
		time.Sleep(time.Minute)
		if f.expect("Healthy:target-missing"); f.lookups.Load() != before {
			t.Error("an unrelated object, or time alone, had it judged again")
		}
		f.put(target)
		f.expect("Healthy")
	})
}

func TestTimeAloneBringsAFinding(t *testing.T) {
	objects := corpus.Objects(t, recordings+"so-active.created.yaml")
	synctest.Test(t, func(t *testing.T) {
		f := start(t, objects, judge.Options{})
		before := len(f.store.Select(store.Filter{}).Live[0].Findings)
		time.Sleep(5 * time.Minute)
		synctest.Wait()
		if after := f.store.Select(store.Filter{}).Live[0].Findings; len(after) <= before {
			t.Errorf("five minutes without an operator gave %v", after)
		}
	})
}

func TestNoShortLifeIsMissed(t *testing.T) {
	obj := corpus.Object(t, recordings+"so-active.created.yaml", "ScaledObject")
	synctest.Test(t, func(t *testing.T) {
		f := start(t, nil, judge.Options{})
		for range 3 {
			f.put(obj)
			f.Delete(object.RefOf(obj))
		}
		if deleted := f.store.Select(store.Filter{}).Deleted; len(deleted) != 1 || deleted[0].Recreations != 2 {
			t.Errorf("got %+v", deleted)
		}
	})
}

func TestChecksReadWhatIsNotServed(t *testing.T) {
	objects := corpus.Objects(t, recordings+"so-fallback-password-rotated.healed.yaml")
	scaled := objects[slices.IndexFunc(objects, func(u *unstructured.Unstructured) bool { return u.GetKind() == "ScaledObject" })]
	synctest.Test(t, func(t *testing.T) {
		start(t, objects, judge.Options{Namespaces: []string{"other"}}).expect("")

		// Its TriggerAuthentication lacks the label.
		f := start(t, objects, judge.Options{Labels: labels.SelectorFromSet(scaled.GetLabels())})
		f.expect("Healthy")
		scaled.SetLabels(nil)
		f.put(scaled)
		if f.expect(""); len(f.store.Select(store.Filter{}).Deleted) > 0 {
			t.Error("losing a label counts as a deletion")
		}
	})
}
