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

func TestCheckParameters(t *testing.T) {
	type values = map[string]string
	queue := values{"queueName": "jobs"}
	for name, tc := range map[string]struct {
		trigger Trigger
		minor   int
		want    string
		certain bool
	}{
		"complete":             {Trigger{Type: "cpu", MetricType: utilization, Metadata: values{"value": "50"}}, 21, "", false},
		"missing":              {Trigger{Type: "cpu", MetricType: utilization}, 11, `needs the parameter "value"`, true},
		"blank":                {Trigger{Type: "cpu", MetricType: utilization, Metadata: values{"value": " "}}, 21, `needs the parameter "value"`, true},
		"missing, old release": {Trigger{Type: "gcp-storage"}, 11, `"bucketName"`, false},
		"required misspelt":    {Trigger{Type: "cpu", MetricType: utilization, Metadata: values{"vaule": "50"}}, 21, `did you mean "value"?`, true},
		"optional misspelt":    {Trigger{Type: "redis", Metadata: values{"listName": "a", "listLenght": "5"}}, 21, `did you mean "listLength"?`, false},
		"unknown, not near":    {Trigger{Type: "redis", Metadata: values{"listName": "a", "metricName": "m"}}, 21, "", false},
		"external is free":     {Trigger{Type: "external", Metadata: values{"scalerAddress": "a", "unsafeSSL": "x"}}, 21, "", false},
		"from auth":            {Trigger{Type: "rabbitmq", Metadata: queue, Auth: Auth{Parameters: []string{"host"}}}, 21, "", false},
		"auth unread":          {Trigger{Type: "rabbitmq", Metadata: queue, Auth: AuthOf(nil)}, 21, "", false},
		"auth misspelt":        {Trigger{Type: "rabbitmq", Metadata: queue, Auth: Auth{Parameters: []string{"Host"}}}, 21, `supplies "Host"`, true},
		"auth cannot help":     {Trigger{Type: "cpu", MetricType: utilization, Auth: AuthOf(nil)}, 21, `"value"`, true},
		"from env":             {Trigger{Type: "rabbitmq", Metadata: values{"queueName": "q", "hostFromEnv": "H"}}, 21, "", false},
		"variable absent": {
			Trigger{Type: "rabbitmq", Metadata: values{"queueName": "q", "hostFromEnv": "H"}, HasEnv: func(string) bool { return false }},
			21, `no variable "H"`, true,
		},
		"either name":          {Trigger{Type: "ibmmq", Metadata: values{"host": "h", "queueNames": "a,b"}, Auth: AuthOf(nil)}, 21, "", false},
		"not allowed":          {Trigger{Type: "azure-servicebus", Metadata: values{"operation": "Sum"}}, 21, `did you mean "sum"?`, true},
		"placeholder":          {Trigger{Type: "azure-servicebus", Metadata: values{"operation": "${OP}"}}, 21, "", false},
		"removed":              {Trigger{Type: "cpu", Metadata: values{"value": "5", "type": "Utilization"}}, 18, "since KEDA 2.18", true},
		"not yet removed":      {Trigger{Type: "cpu", Metadata: values{"value": "5", "type": "Utilization"}}, 17, "", false},
		"no metricType":        {Trigger{Type: "memory", Metadata: values{"value": "5"}}, 11, "needs a metricType", true},
		"percent sign":         {Trigger{Type: "cpu", MetricType: utilization, Metadata: values{"value": "50%"}}, 21, "not a whole number", true},
		"quantity":             {Trigger{Type: "cpu", MetricType: averageValue, Metadata: values{"value": "500m"}}, 21, "", false},
		"external utilization": {Trigger{Type: "redis", MetricType: utilization, Metadata: values{"listName": "a"}}, 21, "for cpu and memory", true},
		"undescribed":          {Trigger{Type: "stan"}, 18, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			problems := CheckParameters(tc.trigger, tc.minor)
			if tc.want == "" && len(problems) == 0 {
				return
			}
			if tc.want == "" || len(problems) != 1 || !strings.Contains(problems[0].Message, tc.want) || problems[0].Certain != tc.certain {
				t.Errorf("got %+v, want one problem with %q, certain: %v", problems, tc.want, tc.certain)
			}
		})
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
	if got := AuthOf(&authentication); got.Unknown || !slices.Equal(got.Parameters, []string{"host", "password"}) {
		t.Errorf("got %+v", got)
	}
}
