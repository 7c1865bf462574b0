package findings

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/tree"
)

const (
	defaultNamespace = "keda"
	versionLabel     = "app.kubernetes.io/version"
)

var metricsAPIRef = object.NewRef(object.APIService, "", "v1beta1.external.metrics.k8s.io")

func operatorRef(i object.Installation) object.Ref {
	return object.NewRef(object.Deployment, cmp.Or(i.Namespace, defaultNamespace), "keda-operator")
}

var operatorDown = Check{Doc: Doc{
	ID:      "operator-down",
	Summary: "KEDA's operator is not running",
	Cause: "Its Lease has run out, or its Deployment is scaled to zero. Every status is frozen as it was, often at Ready=True, " +
		"and nothing scales on KEDA's triggers. It is reported once, on the Lease or the Deployment, and not on each object.",
	Fix: "Look at the operator's pods and log. If KEDA is not in the namespace `keda` and that cannot be detected, pass `--keda-namespace`.",
}}

var metricsAPIDown = Check{Doc: Doc{
	ID:      "metrics-api-down",
	Summary: "The external metrics API is unavailable",
	Cause: "HPAs read KEDA's metrics through the APIService `v1beta1.external.metrics.k8s.io`. While it is unavailable, KEDA still scales " +
		"between zero and one, ScaledObjects stay Ready, and fallback does not help. It is reported once, on the APIService.",
	Fix: "Check the pods, Service and certificates of KEDA's metrics adapter, and that the API server can reach it.",
}}

// Survey looks at KEDA itself. It completes what the World knows of the installation,
// and returns an analysis for each part that is broken. Run it before the analyses of
// objects, and give them the Installation that it returns.
func Survey(w object.World) (object.Installation, []*Analysis) {
	installation := w.KEDA()
	api := tree.Of(w.Get(metricsAPIRef).Object)
	service := api.At("spec", "service")
	ours := isKEDAs(service)
	if ours && installation.Namespace == "" {
		installation.Namespace = service.At("namespace").Text()
	}
	operator := w.Get(operatorRef(installation)).Object
	if !installation.Release.Known() {
		installation.Release = releaseLabel(tree.Of(operator))
	}
	if !installation.Release.Known() && ours {
		installation.Release = releaseLabel(api)
	}

	var faults []*Analysis
	fault := func(u *unstructured.Unstructured, check Check, n note) {
		a := begin(w, u)
		a.live, a.running = true, check.ID
		a.report(report.Error, n)
		faults = append(faults, a)
	}
	witness, evidence := operatorAbsence(w, installation, operator)
	if installation.OperatorDown = witness != nil; installation.OperatorDown {
		fault(witness, operatorDown, note{
			message:  "KEDA's operator is not running, so every status is frozen and nothing scales on its triggers",
			fix:      fmt.Sprintf("See %s and %s.", kubectl("describe", operatorRef(installation)), kubectl("logs", operatorRef(installation))),
			evidence: []string{evidence},
		})
	}
	available := conditionOf(api, "Available")
	if installation.MetricsDown = available.isFalse(); installation.MetricsDown {
		adapter := object.NewRef(object.Service, service.At("namespace").Text(), service.At("name").Text())
		fault(w.Get(metricsAPIRef).Object, metricsAPIDown, note{
			message:  "the external metrics API is unavailable, so no HPA can read KEDA's triggers, and fallback does not help",
			fix:      fmt.Sprintf("Check the metrics adapter's pods and certificates, starting from %s.", kubectl("describe", adapter)),
			evidence: []string{available.String()},
		})
	}
	return installation, faults
}

// isKEDAs tells KEDA's Service from those of other adapters, which serve the same API.
func isKEDAs(service tree.Value) bool { return strings.Contains(service.At("name").Text(), "keda") }

// otherAdapter names the Service that has taken the external metrics API from KEDA, or is empty.
func (a *Analysis) otherAdapter() string {
	service := tree.Of(a.get(metricsAPIRef).Object).At("spec", "service")
	namespace := service.At("namespace").Text()
	if !service.Exists() || isKEDAs(service) || namespace == a.clusterNamespace() {
		return ""
	}
	return object.NewRef(object.Service, namespace, service.At("name").Text()).String()
}

// operatorAbsence returns the object which shows that no operator runs, or nil.
func operatorAbsence(w object.World, installation object.Installation, operator *unstructured.Unstructured) (*unstructured.Unstructured, string) {
	const (
		defaultLeaseSeconds = 15
		// grace covers a handover between replicas, and a clock that is a little ahead.
		grace = 30 * time.Second
	)
	lease := w.Get(object.NewRef(object.Lease, operatorRef(installation).Namespace, "operator.keda.sh")).Object
	spec := tree.Of(lease).At("spec")
	renewed := spec.At("renewTime").Time()
	term := time.Duration(spec.At("leaseDurationSeconds").IntegerOr(defaultLeaseSeconds)) * time.Second
	switch {
	case !renewed.IsZero() && w.Now().Sub(renewed) > term+grace:
		return lease, "its Lease was last renewed at " + stamp(renewed)
	case tree.Of(operator).At("spec", "replicas").IntegerOr(1) == 0:
		return operator, "its Deployment is scaled to 0 replicas"
	}
	return nil, ""
}

// releaseLabel reads the release that an object is labelled with; "main" and "latest" are none.
func releaseLabel(obj tree.Value) keda.Release {
	label := obj.At("metadata", "labels", versionLabel).Text()
	if !strings.Contains(label, "2.") {
		return keda.Release{}
	}
	release, _ := keda.ParseRelease(label)
	return release
}

// placeholder stands in for an object that does not exist.
func placeholder(apiVersion string, ref object.Ref) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion(apiVersion)
	u.SetKind(ref.Kind)
	u.SetNamespace(ref.Namespace)
	u.SetName(ref.Name)
	return u
}
