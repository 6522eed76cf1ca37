package config

// Remote holds the sections for the services that deploy and host code.
type Remote struct{}

func (r *Remote) check(*checker) {}
