#include "daemon/state/records.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/io.h"
#include "base/paths.h"
#include "kernel/log.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

std::string folder(bool for_attachments) {
  std::string path = join_path(kRunFolder, for_attachments ? "attachments" : "sandboxes");
  if (mkdir(path.c_str(), kForCapableRoot) != 0 && errno != EEXIST) throw system_error("create", path);
  return path;
}

// In the name, so that any version can tell.
constexpr std::string_view kDeclaredSuffix = ".declared";

Records load_from(const std::string& place) {
  Records loaded;
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(place), {})) {
    if (path.extension() == ".new") {
      fs::remove(path);
    } else if (std::optional<SandboxRecord> record = load_record(path)) {
      loaded.readable.push_back(std::move(*record));
    } else {
      loaded.unreadable.push_back(path);
    }
  }
  std::ranges::sort(loaded.readable, {},
                    [](const SandboxRecord& record) { return record.info.cgroup.size(); });
  return loaded;
}

}  // namespace

std::string path_of_record(const SandboxRecord& record) {
  return join_path(folder(record.info.is_attachment), record.info.id)
      .append(record.attachment.is_declared ? kDeclaredSuffix : "");
}

bool is_of_declared_attachment(const std::string& path) { return path.ends_with(kDeclaredSuffix); }

void save_record(SandboxRecord record, const Revision& revision) {
  record.revision = revision.number;
  record.rules = revision.rules;
  record.context.policies = revision.names;
  for (const Guardrail& guardrail : revision.guardrails)
    record.guardrails.push_back(
        {guardrail.id, guardrail.name, guardrail.audit, guardrail.rules->rules.unpack()});
  const std::string path = path_of_record(record);
  replace_file(path, encode(std::move(record)), kForCapableRoot);
}

void delete_record(const SandboxRecord& record) { fs::remove(path_of_record(record)); }

std::optional<SandboxRecord> load_record(const std::string& path) try {
  auto record = std::get<SandboxRecord>(decode(read_file(path)));
  if (path_of_record(record) != path) throw Error("it belongs under another name");
  return record;
} catch (const std::exception& error) {
  log(LOG_ERR, "cannot read {}: {}", path, error.what());
  return std::nullopt;
}

void Records::require_readable() const {
  if (unreadable.empty()) return;
  throw Error(fmt::format("cannot read {}, which another version of Cordon left", unreadable.front()),
              "End that version's sandboxes, and remove the file. Then attach anew what was attached.");
}

Records load_records() { return load_from(folder(false)); }

Records load_attachment_records() { return load_from(folder(true)); }

}  // namespace cordon
