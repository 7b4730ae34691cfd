// Package address publishes where users reach the proxy, in a ConfigMap that every authenticated user may read.
package address

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"
)

// The keys of the ConfigMap. It has no authority if the system's own are to be trusted.
const (
	ServerKey    = "server"
	AuthorityKey = "ca.crt"
)

const refreshInterval, retryInterval = time.Minute, 5 * time.Second

// ConfigMap returns the ConfigMap with only its name. The installation creates it, and so removes it too.
func ConfigMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "tenure-proxy"}}
}

// Options say what to publish.
type Options struct{ URL, CAFile string }

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.URL, "public-url", o.URL,
		"the https URL at which users reach the proxy, to publish in the ConfigMap kube-public/tenure-proxy")
	flags.StringVar(&o.CAFile, "public-ca-file", o.CAFile,
		"the CA that users must trust at --public-url, to publish with it (default their system's)")
}

// Validate checks the flags.
func (o *Options) Validate() error {
	if o.URL == "" {
		if o.CAFile != "" {
			return errors.New("--public-ca-file needs --public-url")
		}
		return nil
	}
	if err := CheckURL(o.URL); err != nil {
		return fmt.Errorf("--public-url %w", err)
	}
	_, err := o.data()
	return err
}

// CheckURL refuses an address to which no credential should be sent. The error leaves it out, since it may hold a password.
func CheckURL(server string) error {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery+parsed.Fragment != "" {
		return errors.New("must have the form https://HOST[:PORT][/PATH]")
	}
	return nil
}

// data takes only the certificates from the file, which may hold a key as well.
func (o *Options) data() (map[string]string, error) {
	data := map[string]string{ServerKey: o.URL}
	if o.CAFile == "" {
		return data, nil
	}
	certificates, err := cert.CertsFromFile(o.CAFile)
	if err != nil {
		return nil, fmt.Errorf("reading --public-ca-file: %w", err)
	}
	encoded, err := cert.EncodeCertificates(certificates...)
	data[AuthorityKey] = string(encoded)
	return data, err
}

// Publish keeps the ConfigMap current while the manager runs. Without a URL it does nothing.
func Publish(mgr ctrl.Manager, options Options) error {
	if options.URL == "" {
		return nil
	}
	return mgr.Add(ctrl.RunnableFunc(func(ctx context.Context) error {
		for {
			pause := refreshInterval
			if err := options.publish(ctx, mgr.GetAPIReader(), mgr.GetClient()); err != nil && ctx.Err() == nil {
				mgr.GetLogger().Error(err, "Could not publish the proxy's address, so `tenure kubeconfig` may not find it")
				pause = retryInterval
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(pause):
			}
		}
	}))
}

func (o *Options) publish(ctx context.Context, reader client.Reader, writer client.Writer) error {
	data, err := o.data()
	if err != nil {
		return err
	}
	stored := ConfigMap()
	if err := reader.Get(ctx, client.ObjectKeyFromObject(stored), stored); err != nil || maps.Equal(stored.Data, data) {
		return err
	}
	patch := client.MergeFrom(stored.DeepCopy())
	stored.Data = data
	return writer.Patch(ctx, stored, patch)
}
