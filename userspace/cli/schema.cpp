#include <nlohmann/json.hpp>

#include "authoring/schemas.h"
#include "base/io.h"
#include "cli/commands.h"

namespace cordon {

int schema_command(const Arguments& arguments) {
  const nlohmann::ordered_json schema = arguments.format == "policy" ? policy_schema() : event_schema();
  write_all(STDOUT_FILENO, schema.dump(2) + "\n", "standard output");
  return 0;
}

}  // namespace cordon
