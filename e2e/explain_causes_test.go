//go:build e2e

package e2e

import (
	"testing"

	"github.com/kedahealth/kedahealth/e2e/harness"
)

// The warning is a prediction, so the operator is restarted to see it come true.
func TestExplainPredictsWhatARestartBreaks(t *testing.T) {
	c := sharedCluster(t)
	ns := c.Namespace(t)
	named := []string{"so/worker", "-n", ns}
	c.Apply(t, ns, queueSecret("password", "EXAMPLE-right")+redisChain(harness.NewRedis(t, "EXAMPLE-right").Address))
	c.Patch(t, ns, "ScaledObject", "worker", "spec: {cooldownPeriod: null}") // which has a finding of its own
	c.Await(t, ns, "ScaledObject", "worker", harness.HasCondition("HPAActive", "True"))

	c.Patch(t, ns, "TriggerAuthentication", "queue", "spec: {secretTargetRef: [{parameter: password, name: queue, key: other}]}")
	awaitExplanation(t, c, "", named, "ScaledObject secret-key-missing", "ScaledObject breaks-at-restart").
		Expect(t, 0, `"state": "Healthy"`, "breaks at the operator's next restart")

	c.StopOperator(t)
	c.StartOperator(t)
	c.Await(t, ns, "ScaledObject", "worker", harness.HasCondition("Ready", "False"))
	awaitExplanation(t, c, "", named, "ScaledObject secret-key-missing").Expect(t, 1, "NOAUTH")
}
