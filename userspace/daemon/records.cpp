#include "daemon/records.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/io.h"
#include "base/paths.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

std::string folder(bool for_attachments) {
  std::string path = join_path(kRunFolder, for_attachments ? "attachments" : "sandboxes");
  if (mkdir(path.c_str(), kForCapableRoot) != 0 && errno != EEXIST) throw system_error("create", path);
  return path;
}

std::string path_of(const SandboxInfo& info) { return join_path(folder(info.is_attachment), info.id); }

struct Loaded {
  std::vector<SandboxRecord> records;
  std::vector<std::string> unreadable;
};

Loaded load_from(const std::string& place, OnUnreadable choice) {
  Loaded loaded;
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(place), {})) {
    if (path.extension() == ".new") {
      fs::remove(path);
      continue;
    }
    try {
      loaded.records.push_back(std::get<SandboxRecord>(decode(read_file(path))));
    } catch (const std::exception& error) {
      if (choice == OnUnreadable::kThrow) {
        throw Error(fmt::format("cannot read {}, which another version of Cordon left", path.string()),
                    "End that version's sandboxes, and remove the file. Then attach anew what was attached.");
      }
      spdlog::error("cannot adopt {}, whose policy stays in force: {}", path.string(), error.what());
      loaded.unreadable.push_back(path);
    }
  }
  std::ranges::sort(loaded.records, {},
                    [](const SandboxRecord& record) { return record.info.cgroup.size(); });
  return loaded;
}

}  // namespace

void save_record(SandboxRecord record) {
  const std::string path = path_of(record.info);
  replace_file(path, encode(std::move(record)), kForCapableRoot);
}

void save_record(SandboxRecord record, const Revision& revision) {
  record.rules = revision.policy.rules;
  record.revision = revision.number;
  record.setting.policies = revision.names;
  for (const Guardrail& guardrail : revision.guardrails) record.guardrails.push_back(guardrail.record());
  save_record(std::move(record));
}

void delete_record(const SandboxInfo& info) { fs::remove(path_of(info)); }

std::vector<SandboxRecord> load_records(OnUnreadable choice) {
  return load_from(folder(false), choice).records;
}

std::vector<SandboxRecord> load_attachment_records(OnUnreadable choice) {
  return load_from(folder(true), choice).records;
}

std::vector<std::string> unreadable_attachment_records() {
  return load_from(folder(true), OnUnreadable::kLog).unreadable;
}

}  // namespace cordon
