#include "launch/secrets/trust.h"

#include <fmt/core.h>
#include <sha1.h>

#include <algorithm>

#include "base/encodings.h"
#include "base/on_demand.h"
#include "base/text.h"
#include "base/user_files.h"
#include "policy/model/glob.h"
#include "policy/resolve/links.h"

namespace cordon {
namespace {

// Each is DER, in base64.
using Certificates = std::vector<std::string>;

constexpr std::string_view kCertificateStart = "-----BEGIN CERTIFICATE-----";
constexpr std::string_view kCertificateEnd = "-----END CERTIFICATE-----";
constexpr const char* kCallersRoots = "SSL_CERT_FILE";
constexpr std::array kSystemBundles = {"/etc/ssl/certs/ca-certificates.crt",
                                       "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                       "/etc/ssl/cert.pem"};
// Each takes the place of its client's roots.
constexpr std::array kBundleVariables = {kCallersRoots,
                                         "CURL_CA_BUNDLE",
                                         "GIT_SSL_CAINFO",
                                         "REQUESTS_CA_BUNDLE",
                                         "PIP_CERT",
                                         "HTTPLIB2_CA_CERTS",
                                         "AWS_CA_BUNDLE",
                                         "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
                                         "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
                                         "CARGO_HTTP_CAINFO",
                                         "NIX_SSL_CERT_FILE",
                                         "npm_config_cafile"};
// These add to them, and a whole bundle would slow each start.
constexpr std::array kExtraVariables = {"NODE_EXTRA_CA_CERTS", "DENO_CERT", "CODEX_CA_CERTIFICATE"};

// A private key in the same file is left behind.
Certificates certificates_in(const std::string& path) {
  constexpr size_t kMostBytes = 4 << 20;
  const std::string text = read_plain_file(path, kMostBytes).value_or("");
  Certificates found;
  for (size_t at = 0; (at = text.find(kCertificateStart, at)) != std::string::npos;) {
    at += kCertificateStart.size();
    std::string body = text.substr(at, text.find('-', at) - at);
    std::erase_if(body, [](unsigned char byte) { return byte <= ' '; });
    found.push_back(std::move(body));
  }
  return found;
}

Certificates united(Certificates all, const Certificates& more) {
  for (const std::string& certificate : more) {
    if (std::ranges::find(all, certificate) == all.end()) all.push_back(certificate);
  }
  return all;
}

std::string in_pem(const Certificates& certificates) {
  constexpr size_t kLineBytes = 64;
  std::string text;
  for (const std::string& body : certificates) {
    text.append(kCertificateStart).push_back('\n');
    for (size_t at = 0; at < body.size(); at += kLineBytes) text.append(body, at, kLineBytes).push_back('\n');
    text.append(kCertificateEnd).push_back('\n');
  }
  return text;
}

// Java reads no PEM. Its own format needs no library, and the password only serves a checksum.
std::string in_java_key_store(const Certificates& certificates) {
  std::string store;
  const auto add_number = [&store](uint64_t number, int bytes) {
    while (bytes-- > 0) store += static_cast<char>(number >> 8 * bytes);
  };
  const auto add_text = [&](std::string_view text, int bytes) {
    add_number(text.size(), bytes);
    store += text;
  };
  for (const char letter : std::string_view("changeit")) add_number(letter, 2);
  store += "Mighty Aphrodite";
  const size_t start = store.size();
  constexpr uint32_t kMagic = 0xfeedfeed;
  constexpr uint32_t kVersion = 2;
  constexpr uint32_t kTrustedEntry = 2;
  for (const size_t number : {size_t{kMagic}, size_t{kVersion}, certificates.size()}) add_number(number, 4);
  for (size_t index = 0; index < certificates.size(); index++) {
    add_number(kTrustedEntry, 4);
    add_text(std::to_string(index), 2);
    add_number(0, 8);
    add_text("X.509", 2);
    add_text(from_base64(certificates[index]).value_or(""), 4);
  }
  std::array<char, SHA1_DIGEST_STRING_LENGTH> digits{};
  CORDON_ON_DEMAND("libmd.so.0", SHA1Data)
  (reinterpret_cast<const uint8_t*>(store.data()), store.size(), digits.data());
  for (size_t at = 0; at < SHA1_DIGEST_LENGTH; at++)
    add_number(std::stoul(std::string(&digits.at(2 * at), 2), nullptr, 16), 1);
  return store.substr(start);
}

AuthorityKeys new_authority() {
  const Captured made =
      capture({join_path(parent_path(own_program()), kGatewayName), "--authority"}, {}, Errors::kDiscard);
  return from_line<AuthorityKeys>(made.text);
}

// Whoever writes it chooses which servers get real values.
Certificates callers_roots(const Issuing& issuing) {
  const std::string& given = issuing.context.variable(kCallersRoots);
  if (given.empty()) return {};
  const std::string path = absolute_path(issuing.context.folder, given);
  // An enclosing sandbox's roots are in its private folder, and its own gateway has the last word.
  if (!issuing.context.is_confined && could_be_written(path, issuing.context)) {
    issuing.issued.warnings.push_back(
        fmt::format("a sandbox could have written {}, so the gateway does not trust the roots in {}", path,
                    kCallersRoots));
    return {};
  }
  Certificates roots = certificates_in(path);
  if (roots.empty())
    issuing.issued.warnings.push_back(
        fmt::format("{} names {}, which holds no certificate in PEM", kCallersRoots, path));
  for (const std::string& reading : roots.empty() ? Certificates() : readings_despite_loops(path, nullptr))
    issuing.issued.rules.push_back({RuleKind::kSealed, path, kBuiltIn, 0, escape_glob(reading)});
  return roots;
}

Certificates systems_roots() {
  Certificates roots;
  for (const char* path : kSystemBundles) {
    if (roots.empty()) roots = certificates_in(path);
  }
  return roots;
}

}  // namespace

void issue_roots(const Issuing& issuing) {
  issuing.issued.vault.roots = united(systems_roots(), callers_roots(issuing));
}

void issue_trust(const Issuing& issuing) {
  IssuedSecrets& issued = issuing.issued;
  const Certificates system = systems_roots();
  const Certificates callers = callers_roots(issuing);
  issued.vault.authority = new_authority();
  issued.vault.roots = united(system, callers);

  Certificates extra = {issued.vault.authority.certificate};
  std::ranges::copy_if(callers, std::back_inserter(extra),
                       [&](const std::string& root) { return std::ranges::count(system, root) == 0; });
  for (const Rule& rule : issuing.policy.rules) {
    if (rule.kind == RuleKind::kExtraRoots) extra = united(std::move(extra), certificates_in(rule.pattern));
  }
  const Certificates all = united(system, extra);
  const auto point = [&](const auto& variables, const std::string& name, const Certificates& roots) {
    const std::string shared = issued.add_file(name, in_pem(roots));
    for (const char* variable : variables) {
      // A client keeps the roots that the caller has given it.
      const std::string& given = issuing.context.variable(variable);
      const Certificates own = given.empty() ? Certificates() : united(roots, certificates_in(given));
      issued.variables[variable] =
          own.size() > roots.size() ? issued.add_file(fmt::format("{}.crt", variable), in_pem(own)) : shared;
    }
  };
  point(kBundleVariables, "roots.crt", all);
  point(kExtraVariables, "extra-roots.crt", extra);
  issued.java_options = fmt::format("\"-Djavax.net.ssl.trustStore={}\" -Djavax.net.ssl.trustStoreType=JKS",
                                    issued.add_file("java-roots", in_java_key_store(all)));
}

}  // namespace cordon
