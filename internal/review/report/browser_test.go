//go:build e2e

package report

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"platen.dev/platen/internal/review/diff"
)

// driver frames the page, which runs no script but its own, and uses it as a reader would.
const driver = `<!doctype html><iframe src="/page" width="1200" height="800"></iframe><pre id="out"></pre><script>
window.onload = () => {
  const page = frames[0].document, form = page.getElementById("filters");
  const say = (...words) => (out.textContent += words.join(" ") + "\n");
  const visible = (selector) => [...page.querySelectorAll(selector)].filter((e) => e.checkVisibility());
  const choose = (cluster, instance, risk) => {
    for (const [name, value] of Object.entries({ cluster, instance, risk })) {
      form.elements[name].value = value;
      form.elements[name].dispatchEvent(new Event("change", { bubbles: true }));
    }
    say([cluster, instance, risk].join("|"), "risks", visible("#risks li").length, "instances", visible("#instances tbody tr").length,
      "changes", visible("#changes > details").length, "-", form.elements.shown.value);
  };
  say("title:", page.title);
  say("scripts:", page.scripts.length, "requests:", frames[0].performance.getEntriesByType("resource").length);
  say("text:", page.querySelector("td.path").textContent);
  const old = page.querySelector("td.old"), a = old.getBoundingClientRect(), b = old.nextSibling.getBoundingClientRect();
  say("side by side:", a.top === b.top && a.right <= b.left + 1 && Math.abs(a.width - b.width) < 2);
  say("styled:", frames[0].getComputedStyle(old).backgroundColor !== "rgba(0, 0, 0, 0)");
  say("fits:", page.documentElement.scrollWidth <= page.documentElement.clientWidth);
  choose("", "", "");
  choose("dev", "", "");
  choose("", "payments/api", "");
  choose("", "", "*");
  choose("prod", "", "rbac");
  choose("dev", "web", "");
  choose("", "", "");
  form.elements.collapse.click();
  say("collapsed:", visible("table.lines").length);
  form.elements.expand.click();
  say("expanded:", visible("table.lines").length);
};
</script>`

func browserReport() *diff.Report {
	r := reportOf(lively)
	api := []diff.Place{{Instance: "dev/payments/api", Kind: "Deployment", Name: "api"}, {Instance: "prod/payments/api", Kind: "Deployment", Name: "api"}}
	cache := []diff.Place{{Instance: "dev/cache", Kind: "ConfigMap", Name: "cache"}}
	image := []diff.RiskKind{diff.RiskImage}
	r.Instances = slices.Insert(r.Instances, 0,
		diff.Instance{Address: "dev/cache"}, diff.Instance{Address: "dev/payments/api", Risks: image}, diff.Instance{Address: "prod/payments/api", Risks: image})
	r.Risks = append(r.Risks, diff.Risk{Kind: diff.RiskImage, Severity: diff.Notice, Message: "changes image", Details: []string{"api:1 → 2"}, Objects: api})
	r.Changes = append(r.Changes,
		diff.Change{Action: diff.Changed, Objects: api, Risks: image, Fields: []diff.Field{{Path: "image", Before: "api:1", After: "api:2"}}},
		diff.Change{Action: diff.Added, Objects: cache, Fields: []diff.Field{{Lines: []diff.Line{{Op: diff.Plus, Text: strings.Repeat("x", 2000)}}}}})
	return r
}

func TestPageInBrowser(t *testing.T) {
	browser, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatal("this test needs Chromium: install Debian's package chromium, or name the program in $CHROMIUM")
	}
	page, err := HTML(browserReport(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/page" {
			_, _ = w.Write(page)
		} else {
			fmt.Fprint(w, driver)
		}
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root otherwise.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, browser, args...).Output()
	match := regexp.MustCompile(`(?s)<pre id="out">(.*?)</pre>`).FindSubmatch(dom)
	if err != nil || match == nil {
		t.Fatalf("%v\n%s", err, dom)
	}
	want := `title: platen diff: 1 object changed
scripts: 1 requests: 0
text: ` + escapeLine(lively) + `
side by side: true
styled: true
fits: true
|| risks 2 instances 4 changes 3 - 3 of 3 changes shown
dev|| risks 1 instances 2 changes 2 - 2 of 3 changes shown
|payments/api| risks 1 instances 2 changes 1 - 1 of 3 changes shown
||* risks 2 instances 3 changes 2 - 2 of 3 changes shown
prod||rbac risks 1 instances 1 changes 1 - 1 of 3 changes shown
dev|web| risks 0 instances 0 changes 0 - 0 of 3 changes shown
|| risks 2 instances 4 changes 3 - 3 of 3 changes shown
collapsed: 0
expanded: 3
`
	if got := html.UnescapeString(string(match[1])); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
