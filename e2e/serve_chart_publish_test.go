//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/e2e/harness"
	"github.com/kedahealth/kedahealth/health"
)

// The chart's roles must be enough to publish, and its policy must leave them good for nothing else.
func TestChartPublishesAndNothingMore(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	namespace := c.Namespace(t)
	c.Apply(t, namespace, harness.Deployment("app")+harness.ScaledObject("app", harness.NewSource(t, 1).Trigger())+`
---
{apiVersion: v1, kind: Secret, metadata: {name: queue}, stringData: {password: EXAMPLE}}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: queue, labels: {team: shop}, annotations: {owner: shop}}
spec: {secretTargetRef: [{parameter: password, name: queue, key: password}]}
`)
	home, _ := installChart(t, c, "publish.enabled=true", "auth=none", "namespaces={"+namespace+"}")
	for kind, name := range map[string]string{"ScaledObject": "app", "TriggerAuthentication": "queue"} {
		c.Await(t, namespace, kind, name, func(u *unstructured.Unstructured) error {
			if record, _ := health.RecordOf(u); record.State != health.Healthy {
				return fmt.Errorf("its record is %+v", record)
			}
			return nil
		})
	}

	kubeconfig := c.ServiceAccount(t, home, "kedahealth").Kubeconfig
	patch := func(object, patch string) harness.Result {
		args := []string{"patch", object, "-n", namespace, "--dry-run=server", "--type=merge", "-p", patch}
		return c.Spawn(t, harness.Command{Program: harness.Program(t, "kubectl"), Args: args, Kubeconfig: kubeconfig}).Wait()
	}
	const redirect = `{"spec": {"secretTargetRef": [{"parameter": "password", "name": "another", "key": "password"}]}}`
	harness.Eventually(t, "the policy is in force", func() error {
		if result := patch("ta/queue", redirect); !strings.Contains(result.String(), "may not change a spec") {
			return fmt.Errorf("got %s", result)
		}
		return nil
	})
	for _, metadata := range []string{
		`{"annotations": {"owner": "other"}}`, `{"annotations": {"owner": null}}`, `{"annotations": {"kedahealth/unverified": "pass"}}`,
		`{"labels": {"team": null}}`, `{"finalizers": ["example.com/hold"]}`,
		`{"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "1"}]}`,
	} {
		patch("ta/queue", `{"metadata": `+metadata+`}`).Expect(t, 1, "kedahealth may")
	}
	patch("ta/queue", `{"metadata": {"annotations": {"kedahealth/verified": null, "kedahealth/verified-message": "other"}}}`).Expect(t, 0)
	patch("so/app", `{"spec": {"maxReplicaCount": 2}}`).Expect(t, 1, "forbidden")
	c.Patch(t, namespace, "TriggerAuthentication", "queue", redirect) // others are not held to the policy
}
