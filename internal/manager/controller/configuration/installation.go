package configuration

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Installation is what the chart tells the manager about the objects around it. It overrides the
// configuration, so that one written for another installation can be used as it is.
type Installation struct {
	WebhookService string
	WebhookSecret  string
	ProxySecret    string
	ProxyHosts     []string
	Spec           string
}

// AddFlags binds the installation to flags.
func (i *Installation) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&i.WebhookService, "webhook-service", i.WebhookService,
		"the webhooks' Service, in place of the configured address; the manager issues its certificate into the Secret NAME-tls")
	flags.StringVar(&i.WebhookSecret, "webhook-secret", i.WebhookSecret,
		"a Secret with the webhooks' certificate and its ca.crt, which the manager reads and never writes")
	flags.StringVar(&i.ProxySecret, "proxy-secret", i.ProxySecret, "a Secret in which to issue and renew a certificate for the proxy")
	flags.StringSliceVar(&i.ProxyHosts, "proxy-hosts", i.ProxyHosts, "the DNS names and IP addresses of that certificate")
	flags.StringVar(&i.Spec, "configuration-spec", i.Spec, "fields to keep in the configuration's spec, as YAML or JSON")
}

// Validate refuses what the manager could not put in force.
func (i *Installation) Validate() error {
	names := [][2]string{{"--webhook-service", i.WebhookService}, {"--webhook-secret", i.WebhookSecret}, {"--proxy-secret", i.ProxySecret}}
	for _, flag := range names {
		if faults := validation.IsDNS1123Subdomain(flag[1]); flag[1] != "" && len(faults) > 0 {
			return fmt.Errorf("%s is %q: %s", flag[0], flag[1], strings.Join(faults, "; "))
		}
	}
	if (i.ProxySecret == "") != (len(i.ProxyHosts) == 0) {
		return errors.New("--proxy-secret and --proxy-hosts need each other")
	}
	for _, host := range i.ProxyHosts {
		if len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) > 0 && len(validation.IsValidIP(nil, host)) > 0 {
			return fmt.Errorf("--proxy-hosts has %q, which is neither a DNS name in lower case nor an IP address", host)
		}
	}
	if err := checkSpec(i.Spec); err != nil {
		return fmt.Errorf("--configuration-spec: %w", err)
	}
	return nil
}
