#pragma once

#include <string_view>

namespace cordon::reporting {

// Names are isolated and clipped, so that right-to-left letters or piled accents cannot disturb their
// neighbours.
inline constexpr std::string_view kStyle = R"css(
:root { --paper: #fff; --panel: #f5f6f8; --ink: #1b2028; --faint: #5b6573; --line: #dde1e7;
  --refused: #b9232c; --audited: #8f5a00; --allowed: #17669f; --lost: #7a3ab8; }
@media screen and (prefers-color-scheme: dark) {
  :root { color-scheme: dark; --paper: #13161b; --panel: #1c2128; --ink: #e4e8ed; --faint: #9aa5b3; --line: #303741;
    --refused: #ff8686; --audited: #e8b34e; --allowed: #72b8f0; --lost: #c7a0f7; }
}
.refused { --tone: var(--refused); }
.audited { --tone: var(--audited); }
.allowed { --tone: var(--allowed); }
.lost { --tone: var(--lost); }
.plain { --tone: var(--faint); }
* { box-sizing: border-box; }
body { max-width: 68rem; margin: 0 auto; padding: 2rem 1.5rem; background: var(--paper); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0 0 .25rem; font-size: 1.7rem; }
h2 { margin: 2.2rem 0 .7rem; font-size: 1.2rem; }
h3 { margin: 1.4rem 0 .4rem; font-size: .95rem; }
p { margin: .2rem 0; }
code { font: 13px/1.45 ui-monospace, monospace; white-space: pre-wrap; unicode-bidi: isolate; }
p, td, th, dd, h3, article header, .process { overflow: hidden; }
small { display: block; font-size: 12.5px; font-weight: normal; }
i { font-style: normal; }
small, i, dt, footer, .note, .when, .axis, .empty, body > header p, h3 code, article header code { color: var(--faint); }
.note, footer { margin: .5rem 0; font-size: 13px; }
footer { margin-top: 2.5rem; padding-top: .8rem; border-top: 1px solid var(--line); }
.empty { padding: .7rem 1rem; border: 1px dashed var(--line); border-radius: 8px; }
.badge { display: inline-block; padding: 0 .5em; border-radius: 1em; font-size: 12px; font-weight: 600;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 12%, transparent); }
aside { margin-top: 1.2rem; padding: .6rem 1rem; border: 1px solid var(--lost); border-left-width: 6px;
  border-radius: 8px; background: color-mix(in srgb, var(--lost) 8%, transparent); }
nav { display: grid; grid-template-columns: repeat(6, auto); gap: .6rem; margin-top: 1.2rem; }
nav a { min-width: 6rem; padding: .6rem .9rem; border-radius: 8px; background: var(--panel); color: var(--faint);
  font-size: 13px; text-decoration: none; }
nav b { display: block; color: var(--tone); font-size: 1.7rem; line-height: 1.2; }
article { margin: .6rem 0; padding: .7rem 1rem; border: 1px solid var(--line); border-radius: 8px; }
article header { display: flex; flex-wrap: wrap; gap: .2rem .6rem; align-items: baseline; }
article header > :last-child { margin-left: auto; }
dl { display: grid; grid-template-columns: 6rem 1fr; gap: .1rem .5rem; margin: .4rem 0 0; font-size: 13.5px; }
dd, figure { margin: 0; }
.lane { display: grid; grid-template-columns: 7rem 1fr; align-items: end; margin-top: .5rem; }
.lane b { color: var(--tone); font-size: 13px; }
.lane svg { width: 100%; height: 46px; fill: var(--tone); background: var(--panel); }
.gap { opacity: .35; }
.axis { display: flex; justify-content: space-between; gap: 1rem; margin: .2rem 0 0 7rem; font-size: 12px; }
table { width: 100%; border-collapse: collapse; }
td, th { padding: .35rem .5rem; border-top: 1px solid var(--line); text-align: left; vertical-align: baseline; }
th { background: var(--panel); }
th code { font-weight: 600; }
.when { font-size: 12.5px; font-variant-numeric: tabular-nums; }
.when span { white-space: nowrap; }
.tally b { font-size: 13px; }
.tally td:nth-child(2) { width: 9rem; text-align: right; }
.tally .when { width: 10.5rem; text-align: right; }
.files td:first-child { padding-left: 1.5rem; }
.files td { padding-block: .15rem; }
.files small { display: inline; }
.moments { margin-top: .8rem; font-size: 13.5px; }
.moments td { padding-block: .2rem; }
.moments td:not(:last-child) { width: 6.5rem; white-space: nowrap; }
.process { --step: 1.2rem; display: flex; justify-content: space-between; align-items: baseline; gap: 0 1rem;
  padding: .12rem 0 .12rem calc(var(--depth) * var(--step));
  background: repeating-linear-gradient(to right, var(--line) 0 1px, transparent 1px var(--step))
    .3rem 0 / calc(var(--depth) * var(--step)) 100% no-repeat; }
.process i { font-size: 13px; }
.process > small { flex: none; font-variant-numeric: tabular-nums; }
@media (max-width: 600px) {
  body { padding: 1rem .8rem; }
  nav { grid-template-columns: 1fr 1fr; }
  dl { grid-template-columns: 5.2rem 1fr; }
  article header > :last-child, .axis { margin-left: 0; }
  .lane, .process { display: block; --step: .7rem; }
  .lane small { display: inline; margin-left: .5rem; }
  tr { display: flex; flex-wrap: wrap; align-items: baseline; padding: .25rem 0; border-top: 1px solid var(--line); }
  td, th { padding-block: .1rem; border: 0; }
  th, .tally td:first-child, .moments td:last-child { width: 100%; }
  .tally td:nth-child(n + 2) { width: auto; text-align: left; }
  .files td:first-child { padding-left: .5rem; }
}
@media print {
  body { max-width: none; padding: 0; print-color-adjust: exact; }
  nav a { min-width: 0; }
  h2, h3 { break-after: avoid; }
  tr, article, figure, .process { break-inside: avoid; }
}
)css";

}  // namespace cordon::reporting
