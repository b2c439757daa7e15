// Real package managers and compilers, installed in home, with no flag but the network's.
#include "sites.h"

namespace cordon::test {
namespace {

class Tools : public Sites {
 protected:
  void SetUp() override {
    Sites::SetUp();
    must("'" CORDON_TEST_FILES "/agents/install-in-home' '" CORDON_BUILD "'", kRoot);
    must("git init -q");
  }

  std::string works_in_home(const std::string& script, const std::string& flags = "") const {
    must("cat >job <<'END'\n" + script + "\nEND");
    const Result result = sh(". ~/.profile; cordon run " + flags + " sh -e job");
    EXPECT_EQ(result.status, 0) << script << "\n" << result;
    EXPECT_THAT(result.err, testing::Not(testing::HasSubstr("cordon: refused"))) << script;
    return result.out;
  }

  // The first run downloads the package. The second starts afresh but for the private state, and does not.
  void downloads_once(const std::string& package, const std::string& script) const {
    for (const int downloads : {1, 0}) {
      must(": >/srv/web.log", kRoot);
      EXPECT_EQ(works_in_home(script, "--net a.example.org:80"), "greeted\n");
      EXPECT_EQ(log_of("web").find(package) != std::string::npos, downloads == 1) << log_of("web");
    }
    EXPECT_EQ(sh("grep -rs hush ~/.local/state ~/work").out, "");
  }

  void publish_to_npm() const {
    must(R"sh(mkdir ~/package; echo '{"name":"greeter","version":"1.0.0"}' >~/package/package.json
      echo 'console.log("greeted")' >~/package/index.js; tar -C ~ -czf /srv/www/hello.tgz package
      sum=$(openssl dgst -sha512 -binary /srv/www/hello.tgz | base64 -w 0)
      echo '{"name":"greeter","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},"versions":{"1.0.0":{"name":"greeter",
        "version":"1.0.0","dist":{"integrity":"sha512-'$sum'","tarball":"http://a.example.org/hello.tgz"}}}}' >/srv/www/greeter)sh",
         kRoot);
    must(R"sh(printf 'registry=http://a.example.org/\n//a.example.org/:_authToken=hush\n' >~/.npmrc
      echo '{"dependencies": {"greeter": "1.0.0"}}' >package.json)sh");
  }

  void publish_to_pypi() const {
    must(
        R"sh(mkdir -p /srv/www/simple/tiny ~/wheel/tiny-1.dist-info; cd ~/wheel; echo 'print("greeted")' >tiny.py
      printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' >tiny-1.dist-info/METADATA; touch tiny-1.dist-info/RECORD
      printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >tiny-1.dist-info/WHEEL
      python3 -m zipfile -c /srv/www/tiny-1-py3-none-any.whl *
      echo '<a href="/tiny-1-py3-none-any.whl">tiny</a>' >/srv/www/simple/tiny/index.html)sh",
        kRoot);
  }
};

TEST_F(Tools, Npm) {
  publish_to_npm();
  works_in_home("npm install --package-lock-only --no-audit", "--net a.example.org:80");
  downloads_once("hello.tgz", "npm ci --no-audit >&2; node node_modules/greeter");
  const Result failed = sh(
      ". ~/.profile; cordon run --net a.example.org:80 npm install missing 2>&1 | grep -o '/.*debug-0.log'");
  must("test -s " + failed.out);
}

TEST_F(Tools, Pnpm) {
  publish_to_npm();
  downloads_once("hello.tgz", "rm -rf node_modules; pnpm install >&2; node node_modules/greeter");
}

TEST_F(Tools, Pip) {
  publish_to_pypi();
  must(R"sh(mkdir -p ~/.config/pip
    printf '[global]\nindex-url = http://me:hush@a.example.org/simple\ntrusted-host = a.example.org\n' >~/.config/pip/pip.conf)sh");
  downloads_once(
      ".whl",
      "rm -rf v; python3 -m venv --without-pip v\n"
      "v/bin/python $(ls /usr/share/python-wheels/pip-*.whl)/pip install tiny >&2; v/bin/python -m tiny");
}

TEST_F(Tools, Uv) {
  publish_to_pypi();
  must(
      R"sh(mkdir -p ~/.config/uv; echo 'index-url = "http://me:hush@a.example.org/simple"' >~/.config/uv/uv.toml
    printf '[project]\nname = "app"\nversion = "1"\ndependencies = ["tiny"]\n' >pyproject.toml)sh");
  downloads_once(".whl", "rm -rf .venv; uv run python -m tiny");
}

TEST_F(Tools, Cargo) {
  must(R"sh(mkdir -p ~/tiny-1.0.0/src /srv/www/crates/ti/ny; cd
    printf '[package]\nname = "tiny"\nversion = "1.0.0"\n' >tiny-1.0.0/Cargo.toml
    echo 'pub const WORD: &str = "greeted";' >tiny-1.0.0/src/lib.rs; tar -czf /srv/www/crates/tiny.crate tiny-1.0.0
    cd /srv/www/crates; echo '{"dl": "http://a.example.org/crates/{crate}.crate"}' >config.json
    echo '{"name":"tiny","vers":"1.0.0","deps":[],"features":{},"cksum":"'$(sha256sum tiny.crate | cut -c -64)'"}' >ti/ny/tiny)sh",
       kRoot);
  must(
      R"sh(printf '[source.crates-io]\nreplace-with = "mine"\n[source.mine]\nregistry = "sparse+http://a.example.org/crates/"\n' >~/.cargo/config.toml
    printf '[registry]\ntoken = "hush"\n' >>~/.cargo/config.toml; mkdir src; echo 'fn main() { println!("{}", tiny::WORD); }' >src/main.rs
    printf '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ntiny = "1"\n' >Cargo.toml)sh");
  downloads_once("tiny.crate", "rm -rf target; cargo run");
  must(". ~/.profile; cordon state --clear; cargo fetch; rm -r target");
  EXPECT_EQ(works_in_home("cargo build --offline; target/debug/app"), "greeted\n");
}

// A program would need Go's runtime compiled first, which takes minutes under emulation.
TEST_F(Tools, Go) {
  must(R"sh(module=example.org/tiny@v1.0.0; mkdir -p ~/$module /srv/www/go/example.org/tiny/@v; cd
    echo 'module example.org/tiny' >$module/go.mod; printf 'package tiny\nconst Word = "greeted"\n' >$module/tiny.go
    served=/srv/www/go/example.org/tiny/@v/v1.0.0; cp $module/go.mod $served.mod; echo '{"Version": "v1.0.0"}' >$served.info
    python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive: [archive.write(name) for name in sys.argv[2:]]' $served.zip $module/*)sh",
       kRoot);
  must(R"sh(. ~/.profile; go env -w GOPROXY=http://a.example.org/go GOSUMDB=off GOFLAGS=-mod=mod
    printf 'module app\ngo 1.21\nrequire example.org/tiny v1.0.0\n' >go.mod
    printf 'package app\nimport "example.org/tiny"\nconst Word = tiny.Word\n' >app.go)sh");
  downloads_once("v1.0.0.zip", "go build && echo greeted");
  must(". ~/.profile; cordon state --clear; go mod download");
  works_in_home("go build");
}

TEST_F(Tools, MakeAndGit) {
  must(
      R"sh(printf '[user]\nname = t\nemail = t@example.org\n' >~/.gitconfig; echo KEY=hush >.env; echo .env >.gitignore
    echo 'int main(void) { return 7; }' >seven.c; printf 'all: seven\n\tgit add -A; git commit -qm built\n' >Makefile)sh");
  works_in_home("make");
  EXPECT_EQ(must("./seven || git log --format=%s"), "built\n");
}

// git and gh are in the suite Github.
TEST_F(Tools, EachTrustsTheGatewayWithNoSetUp) {
  must(
      R"sh(mkdir src; touch src/lib.rs; printf '[package]\nname = "a"\n[dependencies]\npkg = { version = "1", registry = "own" }\n' >Cargo.toml
    echo 'class Get { public static void main(String[] words) throws Exception {
      System.out.write(new java.net.URL(words[0]).openStream().readAllBytes()); } }' >Get.java)sh");
  for (const auto& [script, answer] : std::vector<std::pair<std::string, std::string>>{
           {"/usr/bin/python3 -c \"import urllib.request as r; print(r.urlopen('$at/a').read())\"", "GET /a"},
           {"~/.local/share/python/bin/python3.13 -c \"import urllib.request as r; "
            "print(r.urlopen('$at/a').read())\"",
            "GET /a"},
           {"/usr/bin/python3 -c \"import requests; print(requests.get('$at/a').text)\"", "GET /a"},
           {"/usr/bin/python3 -m pip index versions --index-url $at/pypi pkg", "1.2.3"},
           {"node -e \"fetch('$at/a').then(answer => answer.text()).then(console.log)\"", "GET /a"},
           {"npm view --registry $at/npm @scope/pkg version", "1.2.3"},
           {"GOPROXY=$at/go GOFLAGS=-mod=mod GONOSUMDB=* go list -m -versions example.net/pkg", "v1.2.3"},
           {"CARGO_REGISTRIES_OWN_INDEX=sparse+$at/cargo/ cargo generate-lockfile; cat Cargo.lock", "1.2.3"},
           {"java Get.java $at/a", "GET /a"}}) {
    const Result result = visit("--read ~/.local/share/python --http 'GET api.example.net/**'",
                                "at=https://api.example.net; " + script, "PATH=$(. ~/.profile; echo $PATH)");
    EXPECT_THAT(result.out, testing::HasSubstr(answer)) << script << result;
  }
  const Result pinned = visit("--http 'GET api.example.net/**'",
                              "NODE_EXTRA_CA_CERTS= node -e \"fetch('https://api.example.net/')\"; sleep 1");
  EXPECT_THAT(pinned.err, testing::HasSubstr("pins its own roots")) << pinned;
}

}  // namespace
}  // namespace cordon::test
