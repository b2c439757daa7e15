#include "oci/engines.h"

#include <filesystem>
#include <fstream>

#include "policy/load/container_policy.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Null if it is missing, or is being written.
Json json_in(const fs::path& path) {
  Json parsed = Json::parse(std::ifstream(path), nullptr, false);
  return parsed.is_discarded() ? Json() : parsed;
}

std::string text_in(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key] : "";
}

// Neither Docker nor Podman tells the runtime a name or an image, so their own records are read.
bool ask_docker(Container& container, const Json& spec) {
  for (const Json& mount : spec.value("mounts", Json::array())) {
    const fs::path folder = fs::path(text_in(mount, "source")).parent_path();
    if (folder.filename() != container.id) continue;
    const Json record = json_in(folder / "config.v2.json");
    if (!record.is_object()) continue;
    container.name = fs::path(text_in(record, "Name")).filename();
    container.image = text_in(record.value("Config", Json()), "Image");
    return true;
  }
  return false;
}

bool ask_podman(Container& container, const fs::path& bundle) {
  if (bundle.filename() != "userdata" || bundle.parent_path().filename() != container.id) return false;
  for (const char* list : {"volatile-containers.json", "containers.json"}) {
    for (const Json& record : json_in(bundle.parent_path().parent_path() / list)) {
      if (text_in(record, "id") != container.id) continue;
      const Json metadata = Json::parse(text_in(record, "metadata"), nullptr, false);
      container.name = text_in(metadata, "name");
      container.image = text_in(metadata, "image-name");
      return true;
    }
  }
  return true;
}

bool runs_pause(const Json& spec) {
  const std::string program = spec.value("/process/args/0"_json_pointer, "");
  return program == "/pause" || program == "/catatonit";
}

}  // namespace

Container identify_container(const Invocation& invocation, const std::string& bundle, const Json& spec) {
  const std::string& id = invocation.id();
  constexpr size_t kShortIdDigits = 12;
  const Json annotations = spec.value("annotations", Json::object());
  Container container{id};
  // Those two would let a user or an image claim any pod and namespace, or to be a pause container.
  bool holds_pod = false;
  if (ask_podman(container, bundle)) {
    holds_pod = container.name.ends_with("-infra");
  } else if (!ask_docker(container, spec)) {
    holds_pod = text_in(annotations, "io.kubernetes.cri.container-type") == "sandbox";
    container.name = text_in(annotations, "io.kubernetes.cri.container-name");
    container.image = text_in(annotations, "io.kubernetes.cri.image-name");
    container.pod = text_in(annotations, "io.kubernetes.cri.sandbox-name");
    container.pod_namespace = text_in(annotations, "io.kubernetes.cri.sandbox-namespace");
  }
  if (holds_pod && !invocation.fixed_policy && runs_pause(spec)) {
    if (container.name.empty()) container.name = "POD";
  } else {
    container.policy = annotations.value(kPolicyAnnotation, "default");
    // Or it would pass for a pause container.
    container_policy_path(container.policy);
  }
  if (container.name.empty()) container.name = id.size() == 64 ? id.substr(0, kShortIdDigits) : id;
  return container;
}

}  // namespace cordon
