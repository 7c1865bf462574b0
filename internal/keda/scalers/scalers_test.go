package scalers

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestCheckType(t *testing.T) {
	for _, tc := range []struct {
		triggerType string
		minor       int
		want        string
		doubtful    bool
	}{
		{triggerType: "cron", minor: 7},
		{triggerType: "external-mock", minor: 21},
		{triggerType: "stan", minor: 18},
		{triggerType: "stan"},
		{triggerType: "temporal"},
		{triggerType: "${TYPE}", minor: 21},
		{triggerType: "stan", minor: 19, want: "removed in KEDA 2.19"},
		{triggerType: "temporal", minor: 16, want: "needs KEDA 2.17"},
		{triggerType: "prometehus", minor: 21, want: `did you mean "prometheus"?`},
		{triggerType: "RabbitMQ", want: `did you mean "rabbitmq"?`},
		{triggerType: "sqs", want: `did you mean "aws-sqs-queue"?`},
		{triggerType: "tea-leaves", minor: 21, want: `no trigger type "tea-leaves"`},
		{triggerType: "tea-leaves", minor: 30, want: `no trigger type "tea-leaves"`, doubtful: true},
	} {
		problem, found := CheckType(tc.triggerType, tc.minor)
		if found != (tc.want != "") || !strings.Contains(problem.Message, tc.want) || found && problem.Certain == tc.doubtful {
			t.Errorf("CheckType(%q, %d) = %+v, %v; want %q", tc.triggerType, tc.minor, problem, found, tc.want)
		}
	}
}

func TestAuthOf(t *testing.T) {
	var authentication unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(`
spec:
  podIdentity: {provider: aws}
  secretTargetRef: [{parameter: host, name: s, key: k}]
  hashiCorpVault: {secrets: [{parameter: password}]}
`), &authentication.Object); err != nil {
		t.Fatal(err)
	}
	if got := AuthOf(&authentication); got.Unknown || got.Identity != "aws" || !slices.Equal(got.Parameters, []string{"host", "password"}) {
		t.Errorf("got %+v", got)
	}
}
