package harness

import (
	"path/filepath"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Kubeconfig writes one with an administrator's context for each name, and returns its path.
func Kubeconfig(tb testing.TB, current string, clusters map[string]*Cluster) string {
	tb.Helper()
	config := clientcmdapi.NewConfig()
	config.CurrentContext = current
	for name, c := range clusters {
		config.Clusters[name] = &clientcmdapi.Cluster{Server: c.server, CertificateAuthorityData: c.certs.caPEM}
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: c.Config.BearerToken}
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	path := filepath.Join(tb.TempDir(), "kubeconfig")
	check(tb, clientcmd.WriteToFile(*config, path))
	return path
}
