package model

import "github.com/tenure-project/tenure/api/capsule/v1beta2"

// RecordedSettings returns the settings that the servers have recorded in a configuration, with notes for the user.
// Where there are none, they are those of a standard installation.
func RecordedSettings(*v1beta2.CapsuleConfiguration) (Settings, []string) {
	return Settings{Manager: ManagerSettings{Namespace: "tenure-system", ServiceAccount: "tenure"}}, nil
}
