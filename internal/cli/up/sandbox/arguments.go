package sandbox

import (
	"strconv"
	"strings"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
)

func (c *ControlPlane) etcdArgs() []string {
	progressNotifyFlag := "--watch-progress-notify-interval"
	if strings.HasPrefix(c.options.Programs.EtcdVersion, "3.5.") {
		progressNotifyFlag = "--experimental-watch-progress-notify-interval"
	}
	return []string{
		"--name=sandbox",
		"--data-dir=" + c.path("etcd"),
		"--listen-client-urls=" + c.etcdPort.HTTPS(),
		"--advertise-client-urls=" + c.etcdPort.HTTPS(),
		"--listen-peer-urls=" + c.peerPort.HTTPS(),
		"--initial-advertise-peer-urls=" + c.peerPort.HTTPS(),
		"--initial-cluster=sandbox=" + c.peerPort.HTTPS(),

		// Loopback is open to every user of the machine.
		"--client-cert-auth",
		"--trusted-ca-file=" + c.keys(etcdCA).Cert(),
		"--cert-file=" + c.keys(etcdServing).Cert(),
		"--key-file=" + c.keys(etcdServing).Key(),
		"--peer-client-cert-auth",
		"--peer-trusted-ca-file=" + c.keys(etcdCA).Cert(),
		"--peer-cert-file=" + c.keys(etcdServing).Cert(),
		"--peer-key-file=" + c.keys(etcdServing).Key(),
		"--enable-grpc-gateway=false",

		// A lone member has nobody to wait for before it elects itself.
		"--heartbeat-interval=20",
		"--election-timeout=200",
		progressNotifyFlag + "=5s",
		"--unsafe-no-fsync=" + strconv.FormatBool(c.options.Disposable),
		"--log-level=warn",
	}
}

func (c *ControlPlane) apiServerArgs() []string {
	args := []string{
		"--bind-address=" + loopback.Host,
		"--secure-port=" + c.apiPort.String(),
		"--advertise-address=" + loopback.Host,
		// Endpoints may not hold a loopback address.
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=" + c.keys(apiServerServing).Cert(),
		"--tls-private-key-file=" + c.keys(apiServerServing).Key(),
		"--client-ca-file=" + c.keys(clusterCA).Cert(),

		"--etcd-servers=" + c.etcdPort.HTTPS(),
		"--etcd-cafile=" + c.keys(etcdCA).Cert(),
		"--etcd-certfile=" + c.keys(etcdClient).Cert(),
		"--etcd-keyfile=" + c.keys(etcdClient).Key(),

		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.keys(tokenSigner).Cert(),
		"--service-account-signing-key-file=" + c.keys(tokenSigner).Key(),

		"--requestheader-client-ca-file=" + c.keys(frontProxyCA).Cert(),
		"--requestheader-allowed-names=" + frontProxyClient,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + c.keys(frontProxyClient).Cert(),
		"--proxy-client-key-file=" + c.keys(frontProxyClient).Key(),

		"--kubelet-preferred-address-types=InternalIP",
		"--kubelet-client-certificate=" + c.keys(kubeletClient).Cert(),
		"--kubelet-client-key=" + c.keys(kubeletClient).Key(),

		"--allow-privileged",
		"--authorization-mode=RBAC",
	}
	return append(args, c.options.APIServerArgs...)
}

func (c *ControlPlane) controllerManagerArgs() []string {
	return []string{
		"--kubeconfig=" + c.path(controllerManagerKubeconfig),
		"--secure-port=0",
		"--leader-elect=false",
		"--use-service-account-credentials",
		"--service-account-private-key-file=" + c.keys(tokenSigner).Key(),
		"--root-ca-file=" + c.keys(clusterCA).Cert(),
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
		// No kubelet reports here, so the node lifecycle controller would evict the Pods of any Node that is registered.
		"--controllers=*,-node-lifecycle-controller",
		// The default is a system folder, which it would create.
		"--flex-volume-plugin-dir=" + c.path("volume-plugins"),
	}
}
