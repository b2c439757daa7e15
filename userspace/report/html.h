#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "report/counts.h"

// The small pieces of the page. Nothing from an event may reach it except through text() or code().
namespace cordon::reporting {

// Replaces the middle of a long text with an ellipsis, since both ends of a path tell most.
std::string shortened(std::string_view raw);

// Any bytes, shortened, printable and escaped.
std::string text(std::string_view raw);
std::string code(std::string_view raw);

// "1,234"
std::string number(uint64_t value);
// "1 file", "2 files"
std::string counted(uint64_t value, std::string_view noun);
// "250 ms", "3 min 20 s"
std::string duration(int64_t length_us);
std::string date_and_time(int64_t time_us);
// With the date only if the report spans several days.
std::string time_within(const Period& period, int64_t time_us);

// These take markup.
std::string badge(std::string_view style, std::string_view label);
std::string note(std::string_view sentence);
std::string detail(std::string_view line);

// One for each count that is not 0.
std::string badges(const Counts& counts);

}  // namespace cordon::reporting
