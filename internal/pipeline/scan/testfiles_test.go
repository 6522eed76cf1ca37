package scan

import (
	"strings"
	"testing"
)

func TestWhichFilesAreTests(t *testing.T) {
	const tests = `tests/helpers.py pkg/test_views.py pkg/views_test.py shop/tests.py conftest.py
		integration_tests/client.py src/__tests__/a.ts a.test.js a.spec.tsx app.e2e-spec.ts a.stories.jsx a.cy.ts
		cypress/support/a.js spec/a.js src/mocks/handlers.ts src/test-utils/a.ts e2e-tests/a.ts a_test.go
		internal/testutil/a.go fixtures/key.pem user-fixtures.json test-environments/a.yml scripts/smoke-test.sh
		app/api/users/route.test.ts app/api/__tests__/a.ts app/api/tests/helpers.py tests/app/api/test/route.ts
		tests/fixtures/.github/workflows/a.yml`
	const shipped = `.github/workflows/pr-test.yml .github/actions/run-tests/action.yml .github/actions/test/action.yml
		head/.github/workflows/test_all.yml app/api/test-connection/route.ts app/api/test/route.ts
		clinic/lab_tests/views.py src/routes/ab-test.js routes/fixtures.js routes/fixtures/index.js
		league/fixtures.py src/test_connection.ts test_connection.go cmd/speed-test/main.go cmd/spec/main.go
		latest/contest.yml integration/stripe.py utils/data.js`
	for list, want := range map[string]bool{tests: true, shipped: false} {
		for file := range strings.FieldsSeq(list) {
			if IsTestFile(file) != want {
				t.Errorf("%s: got the opposite", file)
			}
		}
	}
}
