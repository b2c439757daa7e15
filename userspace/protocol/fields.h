// The fields of each message. Most go as maps, so a reader passes over those that it does not know, and
// leaves those that are missing at their defaults. A name in quotes is the one that records and running
// launchers know.
#pragma once

#include <boost/preprocessor.hpp>
#include <msgpack.hpp>

#include "protocol/messages.h"

#define CORDON_NAMED(r, message, index, field) \
  BOOST_PP_COMMA_IF(index) BOOST_PP_STRINGIZE(field), (message).field
#define CORDON_BARE(r, message, index, field) BOOST_PP_COMMA_IF(index)(message).field
#define CORDON_EACH(form, ...) BOOST_PP_SEQ_FOR_EACH_I(form, it, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define CORDON_FIELDS(...) CORDON_EACH(CORDON_NAMED, __VA_ARGS__)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CORDON_MAP_OF(Type, ...) \
  inline auto fields_of(Type& it) { return msgpack::type::make_define_map(__VA_ARGS__); }
#define CORDON_MAP(Type, ...) CORDON_MAP_OF(Type, CORDON_FIELDS(__VA_ARGS__))
// For those that are many.
#define CORDON_ARRAY(Type, ...)                                                     \
  inline auto fields_of(Type& it) {                                                 \
    return msgpack::type::make_define_array(CORDON_EACH(CORDON_BARE, __VA_ARGS__)); \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace cordon {

inline constexpr int kProtocolVersion = 4;

CORDON_ARRAY(Rule, kind, text, origin, source, pattern, reason)
CORDON_ARRAY(Container, id, name, image, pod, pod_namespace, policy)
CORDON_ARRAY(Event, time_us, host, sandbox, sandbox_id, seq, decision, op, target, destination, name, argv,
             layer, rule, reason, blames_destination, pid, ppid, uid, exe, count, quiet, truncated,
             parent_exe, policy, total, owner, is_attached, is_confined, is_proven, process_name, is_flood,
             grant, container)
CORDON_ARRAY(KernelEvent, head, texts, count, policy, knows_numbers, is_folder)

// A message's own PackedRules are not listed, since they come before it.
CORDON_MAP(cordon_inherited, token, access)
CORDON_MAP(cordon_suspect, inode, changed_ns, size, device, generation, uid, tag, is_secret_by_name)
CORDON_MAP(LaunchContext, homes, tmpdir, git_folder, policies, project, state)
CORDON_MAP_OF(StartRequest,
              CORDON_FIELDS(name, command, folder, audit, child, inherited, learns, logged_command,
                            proxy_logins, environment, asks, terminal),
              "setting", it.context)
CORDON_MAP(ContainerRequest, container, init, logged_command, folder, context, proxy_logins)
CORDON_MAP(ViewRequest, id)
CORDON_MAP(View, mountinfo)
CORDON_MAP(ScreenRequest, path, file)
CORDON_MAP(Screened, id, file, finding)
CORDON_MAP(ResumeRequest, id)
CORDON_MAP(JoinRequest, name, child, logged_command, terminal)
CORDON_MAP(Joined, slot, folder, variables)
CORDON_MAP(VetRequest, thread, file, folder, source, destination, rule, innermost)
CORDON_MAP(Vetted, id, thread, file, copy, difference, must_fail)
CORDON_MAP(TailRequest, name, asks, terminal)
CORDON_MAP(QuestionRequest, id)
CORDON_MAP(AnswerRequest, id, allows, once, saves, terminal, is_added, caller)
CORDON_MAP(KillRequest, name, caller)
CORDON_MAP(DescribeRequest, name)
CORDON_MAP(ChangeRequest, id, revision, replaces, policies, proxy_logins)
CORDON_MAP(Filter, since_us, until_us, sandboxes, users, operations, decisions, targets, only_unconfined,
           last, containers, images, pods, namespaces)
CORDON_MAP(LogRequest, filter)
CORDON_MAP(AdminPolicy, name, audit, cgroup, rules, hash)
CORDON_MAP(AttachRequest, policy)
CORDON_MAP(DetachRequest, name)
CORDON_MAP(Notes, lines, problems)
CORDON_MAP(EventPage, events)
CORDON_MAP(AdminLayerInfo, layer, audit, policy, cgroup, is_waiting)
CORDON_MAP(Status, layers, problems, metrics)
CORDON_MAP_OF(Failure, CORDON_FIELDS(what), "mend", it.hint)
CORDON_MAP(Started, id, name, slot, time_left_ms)
CORDON_MAP(Finished, happened, timed_out, ended_by)
CORDON_MAP(SandboxInfo, id, name, uid, pid, started_us, audit, folder, command, cgroup, events, refused,
           learns, is_attachment, container, has_stopped)
CORDON_MAP(SandboxList, sandboxes)
CORDON_MAP_OF(Description::Layer, CORDON_FIELDS(name, audit, rules, kind, is_unknown), "viewer",
              it.mounts_pid)
CORDON_MAP_OF(Description, CORDON_FIELDS(layers, id, uid, revision, folder, container, has_logins), "setting",
              it.context)

CORDON_MAP(GuardrailRecord, id, name, audit, rules)
CORDON_MAP_OF(AttachmentRecord, CORDON_FIELDS(id, policy, is_declared, has_roots_mounts), "viewer",
              it.mounts_pid, "viewer_start", it.mounts_pid_start)
CORDON_MAP(ContainerRecord, view, user_namespace, pid_namespace, mountinfo)
CORDON_MAP_OF(SandboxRecord,
              CORDON_FIELDS(info, group, launcher, launcher_start, cgroup_id, inherited, revision, started_ms,
                            has_controllers, callers_pids, guardrails, attachment, proxy_logins, environment,
                            asks, terminal, container),
              "setting", it.context)

CORDON_MAP(GatewaySetup, mode, revision, guardrails)
CORDON_MAP(GatewayReady, ports)

CORDON_MAP(SpawnRequest, policies, flags, policy_texts, folder, policy_folder, callers_programs, command,
           name, asks)
CORDON_MAP(AllowRequest, flags)
CORDON_MAP(SignalRequest, signal)
CORDON_MAP(Exited, status, has_all_events)

// No worker outlives its cordond, so these need no names.
CORDON_ARRAY(Host, cgroup_root)
CORDON_ARRAY(MountTexts, mountinfo, former)
CORDON_ARRAY(TableRequest, mounts, serials)
CORDON_ARRAY(TablePatch, roots, cells)
CORDON_ARRAY(CompileRequest, kind, earlier, replaces, has_guarded_names, only_audits, guarded_variables,
             table, asks, grant, is_brief, drops_brief_rules, guarded_hosts)
CORDON_ARRAY(ResolveRequest, policy, kind, homes, claimed_homes, user, earlier, is_container)
CORDON_ARRAY(PolicyFacts, hash, limits, limit_rules, gateway_rules, has_proxy, denies_names, judged, heard,
             lacks_names, brief_rules, guarded_hosts, only_audits)
CORDON_ARRAY(CompileReply, rules, facts, table_words, patch)
CORDON_ARRAY(Retention, max_age, max_bytes, max_user_bytes)
CORDON_ARRAY(Settings, stores, retention, journalled, journal_rate, ocsf_file, ocsf_max_bytes, metrics_file,
             heartbeat)
CORDON_ARRAY(ConfigurationRequest, only_settings)
CORDON_ARRAY(GuardrailSet, policies, homes, fault, variables, launch_rules)
CORDON_ARRAY(Configuration, settings, guardrails, attachments, problems, copies)
CORDON_ARRAY(DecodeRequest, events, folder, launcher, has_stand_ins, mounts, forgets, new_policies,
             new_mounts, homes)
CORDON_ARRAY(StoreRequest, path, retention, events, is_last)
CORDON_ARRAY(StoreSize, bytes, removed)
CORDON_ARRAY(SearchRequest, path, filter, only_user)
CORDON_ARRAY(FormatRequest, events, journal_rate)
CORDON_ARRAY(Formatted, ocsf_lines, journal_entries)
CORDON_ARRAY(EventTotals, events, lost, store, failures)
CORDON_ARRAY(Health, is_proven, tried_us, is_released, layers, problems, sandboxes, totals, containers)
CORDON_ARRAY(HealthReport, metrics, summary, hash)

template <typename Type>
concept HasFields = requires(Type& value) { fields_of(value); };
template <typename Type, typename... Types>
concept IsOneOf = (std::same_as<Type, Types> || ...);
template <typename Type>
concept IsOurs = HasFields<Type> || std::is_enum_v<Type> ||
                 IsOneOf<Type, PackedRules, cordon_event, std::chrono::milliseconds>;

template <typename Kind>
concept HasRules = std::same_as<decltype(Kind::rules), PackedRules>;

}  // namespace cordon
