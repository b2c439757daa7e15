#include "base/io.h"
#include "cli/commands.h"
#include "cli/search.h"
#include "events/json_writer.h"
#include "events/ocsf_writer.h"
#include "events/text_writer.h"

namespace cordon {

int log_command(const Arguments& arguments) {
  const bool colour = wants_colour(STDOUT_FILENO);
  search_events(arguments.search, [&](const std::vector<Event>& page) {
    std::string lines;
    for (const Event& event : page)
      lines +=
          arguments.ocsf ? ocsf_line(event) : (arguments.json ? json_line(event) : log_line(event, colour));
    write_all(STDOUT_FILENO, lines, "standard output");
  });
  return 0;
}

}  // namespace cordon
