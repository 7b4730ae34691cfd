package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/member"
	"github.com/tenure-project/tenure/internal/core/self"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// explainSelf asks the model if the caller can read all of it, which gives the fuller reasons, and else the servers.
func explainSelf(cmd *cobra.Command, flags *questionFlags, args []string) (answer explainAnswer, _ error) {
	c, err := flags.member()
	if err != nil {
		return answer, err
	}
	user, err := c.WhoAmI(cmd.Context())
	if err != nil {
		return answer, err
	}
	snap, question, err := flags.parse(cmd, args)
	if err != nil {
		return answer, err
	}
	if len(snap.Gaps) == 0 {
		question, err = complete(snap, question)
		if err != nil {
			return answer, err
		}
		return explainFrom(snap, tenancy.Caller{Name: user.Username, Groups: user.Groups}, question), nil
	}

	answer = explainAnswer{User: user.Username, Groups: user.Groups, Question: question.String()}
	answer.Assumptions = question.Notes(snap)
	report, err := c.Self(cmd.Context())
	if errors.Is(err, member.ErrNoProxy) && question.Tenant == "" {
		answer.Assumptions = append(answer.Assumptions, "the answer is the API server's, since "+err.Error())
		report, err = &self.Report{User: user.Username}, nil
	}
	if err != nil {
		return answer, err
	}
	if err := checkTenantName(ownTenantNames(report), true, question.Tenant); err != nil {
		return answer, err
	}
	answer.Explanation, err = c.Explain(cmd.Context(), report, question)
	return answer, err
}

func (s *source) member() (*member.Client, error) {
	config, err := s.restConfig()
	if err != nil {
		return nil, err
	}
	return member.New(config)
}

func ownTenantNames(report *self.Report) (names []string) {
	for _, tenant := range report.Tenants {
		names = append(names, tenant.Name)
	}
	return names
}
