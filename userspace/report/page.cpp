#include "report/page.h"

#include <fmt/ranges.h>

#include "report/html.h"
#include "report/style.h"
#include "report/tables.h"
#include "report/tree.h"

namespace cordon::reporting {
namespace {

constexpr size_t kMainRows = 25;
constexpr size_t kSideRows = 10;
constexpr size_t kHostRows = 50;
constexpr size_t kFolders = 30;

// A second line of defence: were a name ever read as markup, it could neither run nor fetch anything.
constexpr std::string_view kContentPolicy =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

std::string section(std::string_view id, std::string_view title, const std::string& body) {
  return fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, body);
}

std::string subsection(std::string_view title, const std::string& body) {
  return body.empty() ? "" : fmt::format("<h3>{}</h3>\n{}", title, body);
}

// An empty section must not read as proof that nothing happened.
std::string unrecorded(std::string_view what, std::string_view setting) {
  return fmt::format(
      "<p class=\"empty\">{} Either there were none, the filters hide them, or nothing was set to record "
      "them: "
      "a policy does that with <code>[audit] record = [\"{}\"]</code>.</p>\n",
      what, setting);
}

std::string heading(const Findings& findings, const std::string& filters_text) {
  const Period& period = findings.timeline.period();
  std::string scope = "No events match.";
  if (!period.empty()) {
    scope = fmt::format("{} to {} UTC ({})", date_and_time(period.first_us),
                        time_within(period, period.last_us), duration(period.last_us - period.first_us));
  }
  size_t named = 0;
  for (const std::string& machine : findings.machines) {
    scope += named == 0 ? " on " : ", ";
    scope += named++ < Findings::kMostMachines ? code(machine) : "and others";
  }
  return fmt::format("<header><h1>Cordon report</h1><p>{}</p><p>Filters: {}</p></header>\n", scope,
                     filters_text.empty() ? "none" : code(filters_text));
}

std::string figure(std::string_view id, std::string_view style, const std::string& value,
                   std::string_view label) {
  return fmt::format(R"(<a href="#{}" class="{}"><b>{}</b>{}</a>)", id, style, value, label);
}

std::string count_figure(std::string_view id, std::string_view style, uint64_t value,
                         std::string_view label) {
  return figure(id, value == 0 ? "plain" : style, number(value), label);
}

// Recording is optional, so a 0 would claim too much.
std::string activity_figure(std::string_view id, uint64_t value, bool is_lower_bound, std::string_view noun,
                            std::string_view verb) {
  if (value == 0) return figure(id, "plain", "–", fmt::format("no {} recorded", noun));
  return figure(id, "allowed", number(value) + (is_lower_bound ? "+" : ""), fmt::format("{} {}", noun, verb));
}

std::string figures(const Findings& findings) {
  const std::array parts = {
      count_figure("refusals", "refused", findings.counts.refused, "refused"),
      count_figure("refusals", "audited", findings.counts.audited, "audit only"),
      activity_figure("processes", findings.execs, false, "programs", "started"),
      activity_figure("hosts", findings.hosts.size(), findings.hosts.has_forgotten(), "hosts", "contacted"),
      activity_figure("files", findings.written.size(), findings.written.has_forgotten(), "files", "written"),
      count_figure("timeline", "lost", findings.counts.lost, "events lost")};
  return fmt::format("<nav>{}</nav>\n", fmt::join(parts, ""));
}

std::string warnings(const Findings& findings) {
  std::string causes;
  if (findings.counts.lost != 0) causes = fmt::format("{} lost", counted(findings.counts.lost, "event"));
  if (findings.gaps != 0)
    causes += fmt::format("{}{}", causes.empty() ? "" : ", ", counted(findings.gaps, "gap"));
  std::string markup;
  if (!causes.empty()) {
    markup = fmt::format(
        "<p><b>This record is incomplete: {}.</b> More may have happened than is shown.</p>\n", causes);
  }
  markup += warnings_list(findings.warnings, findings.timeline.period());
  return markup.empty() ? "" : fmt::format("<aside>{}</aside>\n", markup);
}

std::string timeline(const Findings& findings) {
  const std::string markup = findings.timeline.html() + moments_table(findings);
  return markup.empty() ? note("There is nothing to draw.") : markup;
}

std::string refusals(const Findings& findings) {
  const Period& whole = findings.timeline.period();
  const std::string refused = refusals_table(findings.refused, whole, kMainRows);
  const std::string_view none = findings.counts.quiet == 0 ? "No refusal is among these events."
                                                           : "Only routine refusals are among these events.";
  return (refused.empty() ? note(none) : refused) +
         subsection("Audit only: let through, but the policy would refuse them",
                    refusals_table(findings.audited, whole, kMainRows)) +
         subsection("Resource limits reached", refusals_table(findings.limits, whole, kSideRows)) +
         subsection(fmt::format("Routine: {} that programs meet in passing, not counted above",
                                counted(findings.counts.quiet, "quiet refusal")),
                    refusals_table(findings.routine, whole, kSideRows));
}

std::string hosts(const Findings& findings) {
  const Period& whole = findings.timeline.period();
  const std::string contacted = peers_table(findings.hosts, whole, kHostRows);
  return (contacted.empty() ? unrecorded("No allowed connections are recorded.", "net.connect")
                            : note("Connections that Cordon let through, by host and port.") + contacted) +
         subsection("HTTP requests that went through", peers_table(findings.requests, whole, kMainRows)) +
         subsection("Refused: these attempts did not get through",
                    peers_table(findings.refused_hosts, whole, kMainRows)) +
         subsection("Local sockets reached", peers_table(findings.sockets, whole, kSideRows));
}

std::string files(const Findings& findings) {
  const std::string written = files_table(findings.written, findings.timeline.period(), kFolders);
  if (written.empty()) return unrecorded("No allowed writes are recorded.", "file.write PATH");
  return note(
             "Only paths that a policy records or audits appear, and protected names, which programs outside "
             "the "
             "sandbox may run or obey. Those and shallow folders are chosen first.") +
         written;
}

std::string processes(const Findings& findings) {
  std::string tree = tree_html(findings.processes, findings.timeline.period());
  if (findings.processes.has_execs()) return tree;
  return unrecorded(tree.empty()
                        ? "No program starts are recorded."
                        : "No program starts are recorded, so only processes with other events appear.",
                    "exec") +
         tree;
}

std::string footer(const Findings& findings) {
  return fmt::format(
      "<footer>Cordon {} made this page from {}.{} Times are in UTC, and a policy is named by its SHA-256. "
      "Control characters appear as backslash escapes, and […] stands for the middle of a long "
      "text.</footer>\n",
      CORDON_VERSION, counted(findings.counts.total(), "event"),
      findings.truncated == 0 ? ""
                              : fmt::format(" A path or an argument was cut short in {}.",
                                            counted(findings.truncated, "record")));
}

}  // namespace

std::string page(const Findings& findings, const std::string& filters_text) {
  const Period& whole = findings.timeline.period();
  const std::string read = files_table(findings.read, whole, kSideRows);
  const std::array parts = {heading(findings, filters_text),
                            warnings(findings),
                            figures(findings),
                            section("sandboxes", "Sandboxes", findings.sandboxes.html(whole)),
                            section("timeline", "Timeline", timeline(findings)),
                            section("refusals", "Top refusals", refusals(findings)),
                            section("hosts", "Hosts contacted", hosts(findings)),
                            section("files", "Files written", files(findings)),
                            read.empty() ? "" : section("read", "Files read", read),
                            section("processes", "Process tree", processes(findings)),
                            footer(findings)};
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Cordon report</title>
<style>{}</style>
</head>
<body>
{}</body>
</html>
)",
                     kContentPolicy, kStyle, fmt::join(parts, ""));
}

}  // namespace cordon::reporting
