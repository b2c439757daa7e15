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

const std::string& folder() {
  static const std::string path = [] {
    std::string made = join_path(kRunFolder, "sandboxes");
    if (mkdir(made.c_str(), kForCapableRoot) != 0 && errno != EEXIST) throw system_error("create", made);
    return made;
  }();
  return path;
}

}  // namespace

void save_record(const SandboxRecord& record) {
  const std::string path = join_path(folder(), record.info.id);
  const std::string draft = path + ".new";
  write_all(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC, AT_FDCWD, kForCapableRoot).get(), encode(record),
            draft);
  fs::rename(draft, path);
}

void save_record(SandboxRecord record, const Revision& revision) {
  record.rules = revision.policy.rules;
  record.revision = revision.number;
  record.setting.policies = revision.names;
  save_record(record);
}

void delete_record(const std::string& id) {
  fs::remove(join_path(folder(), id));
  fs::remove(join_path(folder(), id + ".new"));
}

std::vector<SandboxRecord> load_records(OnUnreadable choice) {
  std::vector<SandboxRecord> records;
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(folder()), {})) {
    if (path.extension() == ".new") {
      fs::remove(path);
      continue;
    }
    try {
      records.push_back(std::get<SandboxRecord>(decode(read_file(path))));
    } catch (const std::exception& error) {
      if (choice == OnUnreadable::kThrow) {
        throw Error(fmt::format("cannot read {}, which another version of Cordon left", path.string()),
                    "End that version's sandboxes, and remove the file.");
      }
      spdlog::error("cannot adopt {}, whose policy stays in force: {}", path.string(), error.what());
    }
  }
  std::ranges::sort(records, {}, [](const SandboxRecord& record) { return record.info.cgroup.size(); });
  return records;
}

}  // namespace cordon
