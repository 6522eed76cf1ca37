package review

import "testing"

func TestWhichBranchesAskForNoCheckOfCertificates(t *testing.T) {
	for line, want := range map[string]bool{
		"if cfg.Insecure {":                         true,
		"} else if opts.TLS.SkipVerify {":           true,
		"if useTLS && c.InsecureSkipVerify {":       true,
		"if not settings.VERIFY_SSL:":               true,
		"if (options.rejectUnauthorized === false)": true,
		`if config["allow_self_signed"]:`:           true,
		"if !cfg.Insecure {":                        false,
		"if settings.VERIFY_SSL:":                   false,
		"if user.verified:":                         false,
		"if not user.verified:":                     false,
		"if True:  # insecure":                      false,
	} {
		if asksForNoCheck(line) != want {
			t.Errorf("%s: got the opposite", line)
		}
	}
}
