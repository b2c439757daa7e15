#include "report/report.h"

#include "report/page.h"

namespace cordon {

void Report::add(const Event& event) { findings_.add(event); }

std::string Report::html(const std::string& filters_text) const {
  return reporting::page(findings_, filters_text);
}

}  // namespace cordon
