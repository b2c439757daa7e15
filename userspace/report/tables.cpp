#include "report/tables.h"

#include <fmt/ranges.h>

#include "report/html.h"

namespace cordon::reporting {
namespace {

using Row = Tally::Row;

std::vector<const Row*> top(const Tally& tally, size_t most_rows) {
  std::vector<const Row*> rows = tally.ranked();
  rows.resize(std::min(rows.size(), most_rows));
  return rows;
}

std::string left_out(const Tally& tally, size_t shown, std::string_view noun) {
  const std::string rest = counted(tally.size() - shown, noun);
  if (tally.has_forgotten()) {
    return note(fmt::format(
        "Left out: more than {}. There were too many to track, so counts here may be too low.", rest));
  }
  return shown == tally.size() ? "" : note(fmt::format("Left out: {}.", rest));
}

std::string table(std::string_view style, const std::string& rows) {
  return rows.empty() ? "" : fmt::format("<table class=\"{}\">\n{}</table>\n", style, rows);
}

std::string table_row(const std::string& subject, const Row& row, const Period& whole) {
  const std::string first = time_within(whole, row.period.first_us);
  const std::string last = time_within(whole, row.period.last_us);
  return fmt::format("<tr><td>{}</td><td>{}</td><td class=\"when\">{}</td></tr>\n", subject,
                     badges(row.counts),
                     first == last ? first : fmt::format("<span>{} –</span> <span>{}</span>", first, last));
}

std::string joined(std::vector<std::string> parts) {
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, " · "));
}

std::string program_of(const Row& row) {
  if (row.exe.empty()) return "";
  return fmt::format("by {}{}", text(row.exe), row.has_other_programs ? " and others" : "");
}

std::string cause_of(const Row& row) {
  if (row.layer.empty() || row.layer == kOwnLayer) return text(row.rule);
  return fmt::format("in {}: {}", text(row.layer), text(row.rule));
}

std::string changes_of(const Row& row) {
  std::vector<std::string> words;
  for (const auto& [op, word] : {std::pair{CORDON_OP_CREATE, "created"},
                                 {CORDON_OP_WRITE, "written"},
                                 {CORDON_OP_ATTR, "attributes changed"},
                                 {CORDON_OP_LINK, "linked"},
                                 {CORDON_OP_RENAME, "renamed"},
                                 {CORDON_OP_REMOVE, "removed"}}) {
    if ((row.ops >> op & 1) != 0) words.emplace_back(word);
  }
  return fmt::format("{} {}", fmt::join(words, ", "), program_of(row));
}

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string_view heading_of_warning(std::string_view op) {
  if (op == kGapOp) return "Gap in the record";
  if (op == kHeartbeatOp) return "Enforcement was not proven";
  return op == kProblemOp ? "Policy error" : "Policy released";
}

}  // namespace

std::string warnings_list(const Tally& warnings, const Period& whole) {
  constexpr size_t kMostRows = 10;
  const std::vector<const Row*> rows = top(warnings, kMostRows);
  std::string markup;
  for (const Row* row : rows) {
    const bool is_repeated = row->period.last_us != row->period.first_us;
    markup +=
        fmt::format("<p><b>{}</b> at {}{}{}{}</p>\n", heading_of_warning(row->op),
                    time_within(whole, row->period.first_us),
                    is_repeated ? fmt::format(", last at {}", time_within(whole, row->period.last_us)) : "",
                    row->subject.empty() ? "." : ": ", text(row->subject));
  }
  return markup + left_out(warnings, rows.size(), "warning");
}

std::string moments_table(const Findings& findings) {
  constexpr size_t kMostOfEachKind = 8;
  std::multimap<int64_t, std::string> moments;
  size_t total = 0;
  for (const auto& [tally, style, label] : {std::tuple{&findings.milestones, "plain", ""},
                                            {&findings.refused, "refused", "refused"},
                                            {&findings.audited, "audited", "audit only"},
                                            {&findings.limits, "refused", "reached"},
                                            {&findings.hosts, "allowed", "contacted"}}) {
    total += tally->size();
    const bool is_milestone = tally == &findings.milestones;
    for (const Row* row : top(*tally, kMostOfEachKind)) {
      const std::string_view change =
          row->op == kStartOp ? "started" : (row->op == kEndOp ? "ended" : "new policy");
      const std::string op = is_milestone || tally == &findings.hosts ? "" : text(row->op);
      moments.emplace(row->period.first_us,
                      fmt::format("<td>{}</td><td>{} {}</td>", badge(style, is_milestone ? change : label),
                                  op, code(row->subject)));
    }
  }
  std::string rows;
  for (const auto& [time_us, cells] : moments) {
    rows += fmt::format("<tr><td class=\"when\">{}</td>{}</tr>\n",
                        time_within(findings.timeline.period(), time_us), cells);
  }
  if (rows.empty()) return "";
  return table("moments", rows) +
         note(fmt::format("Refusals and hosts are listed when they first came up.{}",
                          total == moments.size()
                              ? ""
                              : fmt::format(" Left out: all but the top {} of each kind.", kMostOfEachKind)));
}

std::string refusals_table(const Tally& refusals, const Period& whole, size_t most_rows) {
  const std::vector<const Row*> rows = top(refusals, most_rows);
  std::string markup;
  for (const Row* row : rows) {
    markup += table_row(fmt::format("<b>{}</b> {}{}", text(row->op), code(row->subject),
                                    detail(joined({program_of(*row), cause_of(*row)}))),
                        *row, whole);
  }
  return table("tally", markup) + left_out(refusals, rows.size(), "row");
}

std::string peers_table(const Tally& peers, const Period& whole, size_t most_rows) {
  const std::vector<const Row*> rows = top(peers, most_rows);
  std::string markup;
  for (const Row* row : rows) {
    std::string address;
    if (row->target != shortened(row->subject) && row->op != kOpNames[CORDON_OP_REQUEST]) {
      address = fmt::format("at {}{}", text(row->target), row->has_other_targets ? " and others" : "");
    }
    if (row->op == kOpNames[CORDON_OP_RESOLVE]) address = "name look-up";
    markup += table_row(code(row->subject) + detail(joined({address, program_of(*row)})), *row, whole);
  }
  return table("tally", markup) + left_out(peers, rows.size(), "destination");
}

std::string files_table(const Tally& files, const Period& whole, size_t most_folders) {
  constexpr size_t kMostInFolder = 10;
  std::map<std::string_view, std::vector<const Row*>> folders;
  for (const Row* row : files.ranked()) {
    const std::string_view folder = folder_of(row->subject);
    if (folders.size() < most_folders || folders.contains(folder)) folders[folder].push_back(row);
  }
  std::string markup;
  size_t shown = 0;
  for (auto& [folder, rows] : folders) {
    const std::string part = fmt::format("{} of {} shown", kMostInFolder, counted(rows.size(), "file"));
    markup += fmt::format("<tr><th colspan=\"3\">{} {}</th></tr>\n", code(folder),
                          rows.size() > kMostInFolder ? badge("plain", part) : "");
    rows.resize(std::min(rows.size(), kMostInFolder));
    std::ranges::sort(rows, {}, &Row::subject);
    shown += rows.size();
    for (const Row* row : rows) {
      markup +=
          table_row(fmt::format("{} {}{}", code(row->subject.substr(folder.size())),
                                row->importance == kProtectedFile ? badge("audited", "protected name") : "",
                                detail(changes_of(*row))),
                    *row, whole);
    }
  }
  return table("tally files", markup) + left_out(files, shown, "file");
}

}  // namespace cordon::reporting
