package sandbox

import (
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tenure-project/tenure/internal/kube/pki"
)

// CertificateConfig returns the config of a client that presents a certificate to the server at url.
// It has no client-side rate limit.
func CertificateConfig(url string, serverCA []byte, client pki.KeyPair) *rest.Config {
	return &rest.Config{
		Host:            url,
		TLSClientConfig: rest.TLSClientConfig{CAData: serverCA, CertData: client.Cert, KeyData: client.Key},
		QPS:             -1,
	}
}

// WriteKubeconfig saves the server, and the certificate or token, of a config, in a file that only this user can read.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "tenure"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server:                   config.Host,
			CertificateAuthorityData: config.CAData,
			TLSServerName:            config.ServerName,
			InsecureSkipTLSVerify:    config.Insecure,
		}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {
			ClientCertificateData: config.CertData,
			ClientKeyData:         config.KeyData,
			Token:                 config.BearerToken,
		}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
