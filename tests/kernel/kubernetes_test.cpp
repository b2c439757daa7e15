// The Helm chart, on a cluster of one node. Only its DaemonSet brings Cordon there.
#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "machine.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kClusterPrelude = "files='" CORDON_TEST_FILES "' servers='" CORDON_SERVERS R"sh('
export HOME=/root
example=$files/../../examples/agent-sandbox
patiently() { for _ in $(seq 150); do if eval "$1"; then return; fi; sleep 2; done; echo "never true: $1" >&2; exit 99; }
in_pod() { pod=$1; shift; kubectl -n agents exec --quiet $pod -- sh -c "$*"; }
on_node() { kubectl -n cordon exec daemonset/cordon -- cordon "$@"; }
release() {
  helm upgrade --install -n cordon cordon "$files/../../packaging/kubernetes/chart" -f "$example/values.yaml" \
    --set-file policies.web=/srv/web.toml "$@" >&2
  kubectl -n cordon rollout status --timeout 10m daemonset/cordon >&2
}
set_key() {
  kubectl -n cordon create secret generic cordon-secrets --from-literal anthropic=$1 --dry-run=client -o yaml |
    kubectl apply --validate=false -f - >&2
}
)sh";

constexpr const char* kStartCluster = R"sh(
"$files/internet/start" "$servers"
echo nameserver 198.51.100.53 >/etc/resolv.conf
"$files/sites/start"
cat /opt/cordon/ca.crt >>/etc/ssl/certs/ca-certificates.crt
mount -t bpf bpf /sys/fs/bpf
"$files/containers/install-engines"
"$files/kubernetes/start"
for name in cordon agents; do kubectl create namespace $name; done
kubectl apply --validate=false -f "$files/kubernetes/templates.yaml"
)sh";

constexpr const char* kAskModel =
    R"sh(in_pod agent 'curl -sS -m 100 -o /dev/null -w "%{http_code}\n" -H "x-api-key: $ANTHROPIC_API_KEY" \
  -H "content-type: application/json" -d "{\"model\": \"m\", \"messages\": []}" https://api.anthropic.com/v1/messages')sh";
constexpr const char* kReadSecret = "in_pod web 'cat /etc/secret 2>/dev/null || echo refused'";
constexpr const char* kFetchEach =
    "in_pod agent 'for host in web web.agents web.agents.svc.cluster.local example.com "
    "kubernetes.default:443; do"
    " curl -fs -m 100 $host || echo refused; done'";
constexpr const char* kFetched = "page\npage\npage\nrefused\nrefused\n";

class Kubernetes : public Machine {
 protected:
  std::string admin(const std::string& script) const { return must(kClusterPrelude + script, kRoot); }

  static void set_policy(const std::string& text) {
    std::ofstream("/srv/web.toml") << "extends = ['container-offline']\n" << text;
  }

  // A pod like the one that agent-sandbox's controller would make from the example.
  void start_agent(const std::string& name, const std::string& space) const {
    auto pod = nlohmann::json::parse(admin(
        "kubectl apply --validate=false -f \"$example/template.yaml\" -o jsonpath={.spec.podTemplate}"));
    pod.merge_patch(
        {{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", {{"name", name}, {"namespace", space}}}});
    std::ofstream("/srv/pod.json") << pod;
    admin("kubectl apply --validate=false -f /srv/pod.json");
  }

  void await_refusal(const std::string& pod, const std::string& message) const {
    admin(fmt::format("patiently \"kubectl get pod {} -o json | grep -q '{}'\"", pod, message));
  }

  void install_and_use() const {
    admin(
        "set_key sk-ant-api03-RealCanaryKey0123456789; release; kubectl apply --validate=false -f "
        "\"$files/kubernetes/workload.yaml\"");
    start_agent("agent", "agents");
    admin("kubectl -n agents wait --for condition=Ready --timeout 5m pod/web pod/agent");
    ASSERT_FALSE(HasFailure());
    EXPECT_EQ(admin(std::string("in_pod web cat /work/first; ") + kReadSecret), "refused\nrefused\n");
    EXPECT_EQ(admin(kFetchEach), kFetched);
    EXPECT_EQ(admin(kAskModel), "200\n");
    EXPECT_THAT(admin("in_pod agent 'env; cat /proc/1/environ'; kubectl -n agents get pod agent -o json"),
                AllOf(HasSubstr("ANTHROPIC_API_KEY=sk-ant-api03-"), Not(HasSubstr("RealCanary"))));
    EXPECT_THAT(
        admin("kubectl -n cordon logs daemonset/cordon"),
        HasSubstr(
            R"("name":"main","image":"localhost/agent:1","pod":"web","namespace":"agents","policy":"web"},"decision":"deny")"));
    EXPECT_THAT(admin("on_node ps; on_node why --name web.main read /etc/secret || true"),
                AllOf(HasSubstr("(localhost/agent:1 in agents/agent) sleep"),
                      HasSubstr("refused: read /etc/secret")));
    admin("patiently \"curl -s 198.51.100.1:9469/metrics.txt | grep -qx 'cordon_containers 4'\"");
    start_agent("stranger", "default");
    await_refusal("stranger", "not for the namespace default");
    admin("kubectl delete pod stranger --wait=false");
  }

  void change_policy_and_secret() const {
    set_policy("");
    admin("set_key sk-ant-api03-AnotherValue0123456789; release");
    admin(fmt::format("patiently \"{} | grep -q image-secret\"", kReadSecret));
    admin(
        "patiently 'grep -q Another /run/cordon/secrets/anthropic && on_node log --pod agent | grep -q "
        "renewed'");
    EXPECT_EQ(admin(kAskModel), "401\n");
    set_policy("files.deny = ['/etc/secret']");
    admin("set_key sk-ant-api03-RealCanaryKey0123456789; release");
    admin(fmt::format("patiently \"{} | grep -q refused\"", kReadSecret));
    admin("patiently 'test $(on_node log --pod agent | grep -c renewed) = 2'");
    EXPECT_EQ(admin(kAskModel), "200\n");
  }

  void upgrade_and_delete() const {
    // It tries all the time, so that a gap of a moment would show.
    admin(
        "in_pod web '(while :; do cat /etc/secret >>/work/leaked; echo >/work/tried; sleep 0.3; done) "
        ">/dev/null 2>&1 &'");
    admin("release --set resources.requests.cpu=51m");
    EXPECT_EQ(admin(kFetchEach), kFetched);
    admin("helm uninstall -n cordon cordon >&2; patiently '! pgrep -x cordond >&2'");
    EXPECT_EQ(admin(kReadSecret), "refused\n");
    EXPECT_EQ(admin(kFetchEach), kFetched);
    EXPECT_EQ(admin(kAskModel), "200\n");
    EXPECT_EQ(admin("in_pod web 'rm /work/tried; sleep 5; cat /work/leaked /work/tried'"), "\n");
    EXPECT_EQ(
        admin("kubectl -n agents get pod web -o jsonpath='{.status.containerStatuses[0].restartCount}'"),
        "0");

    // Its container cannot start again until Cordon is back. With no RuntimeClass, the kubelet would not even
    // try.
    admin("release --set nodeSelector.no=node; in_pod web touch /work/stop || true");
    await_refusal("-n agents web", "cordond is not running");
    admin("release; kubectl -n agents wait --for condition=Ready --timeout 10m pod/web >&2");
    EXPECT_EQ(admin(kReadSecret), "refused\n");
    admin(
        "kubectl -n agents delete --grace-period 1 pod web agent >&2; patiently 'test -z \"$(ls "
        "/run/cordon/sandboxes)\"'");
    EXPECT_EQ(admin("find /run/cordon/containers -mindepth 2; find /sys/fs/cgroup -name '*-gateway'"), "");
  }
};

TEST_F(Kubernetes, TheChartConfinesPodsThroughChangesAndUpgrades) {
  script_patience = std::chrono::minutes(20);
  admin(kStartCluster);
  set_policy("files.deny = ['/etc/secret']");
  if (!HasFailure()) install_and_use();
  if (!HasFailure()) change_policy_and_secret();
  if (!HasFailure()) upgrade_and_delete();
  EXPECT_FALSE(HasFailure()) << admin(
      "kubectl get pods -A; kubectl get events -A; kubectl -n cordon logs --tail 30 daemonset/cordon");
}

}  // namespace
}  // namespace cordon::test
