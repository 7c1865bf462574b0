//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/kedahealth/kedahealth/e2e/harness"
)

// The API server and KEDA both rewrite a ScaledJob's spec, which must not be taken for an edit.
func TestPreflightLiveTellsAnEditOfAScaledJobFromDefaults(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	namespace := c.Namespace(t)
	const job = `
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: render}
spec:
  maxReplicaCount: 2
  jobTargetRef:
    template:
      spec:
        restartPolicy: Never
        containers:
        - {name: job, image: example.invalid/job, args: [], stdin: false, ports: [{containerPort: 80}], resources: {requests: {cpu: "0.5", memory: 1024Mi}}}
  triggers:
  - {type: cron, metadata: {timezone: UTC, start: "0 0 1 1 *", end: "1 0 1 1 *", desiredReplicas: "1"}}
`
	c.Apply(t, namespace, job)
	c.Await(t, namespace, "ScaledJob", "render", harness.HasField("status.triggersTypes", "cron"))
	for manifest, warns := range map[string]bool{job: false, strings.Replace(job, "maxReplicaCount: 2", "maxReplicaCount: 3", 1): true} {
		result := c.Spawn(t, harness.Command{Stdin: manifest, Args: []string{"preflight", "-f", "-", "--live", "-n", namespace}}).Wait()
		if result.ExitCode != 0 || strings.Contains(result.Stdout, "change-deletes-jobs") != warns {
			t.Errorf("want a warning: %v, got %s", warns, result)
		}
	}
}
