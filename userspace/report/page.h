#pragma once

#include <string>

#include "report/findings.h"

namespace cordon::reporting {

std::string page(const Findings& findings, const std::string& filters_text);

}  // namespace cordon::reporting
