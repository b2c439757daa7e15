// Written by scripts/generate-types. Do not edit it.

export interface ReasonedRule {
  readonly rule: string;
  readonly reason: string;
}

export interface SecretOrigin {
  readonly env?: string;
  readonly file?: string;
  readonly command?: ReadonlyArray<string>;
}

export interface Secret {
  /** The variable that gets the stand-in. */
  readonly env?: string;
  /** In place of env, a file that is shown with stand-ins. */
  readonly file?: string;
  /** A regular expression whose first group is the secret. */
  readonly extract?: string;
  /** The user name with which git logs in to the hosts. */
  readonly git_user?: string;
  /** The variable with the id of an AWS key. */
  readonly aws_key_id?: string;
  /** The variable with an AWS session token. */
  readonly aws_session_token?: string;
  /** Where the real value may go. */
  readonly hosts: ReadonlyArray<string>;
  /** The headers that may carry it. */
  readonly headers?: ReadonlyArray<string>;
  /** The claims of a JSON Web Token that get stand-ins. */
  readonly claims?: ReadonlyArray<string>;
  /** Start without it if it has no value. */
  readonly optional?: boolean;
  /** With false, other credentials may go to its hosts too. */
  readonly exclusive?: boolean;
  /** All of the file is the secret. */
  readonly whole?: boolean;
  /** Where the real value is. In a list, the first that has one counts. */
  readonly from?: SecretOrigin | ReadonlyArray<SecretOrigin>;
}

export interface FilesSection {
  /** Paths to read, list and execute. */
  readonly read?: ReadonlyArray<string | ReasonedRule>;
  /** Paths to also create, change, rename and remove. */
  readonly write?: ReadonlyArray<string | ReasonedRule>;
  /** Shared folders, in which the command creates files freely and uses only those. */
  readonly scratch?: ReadonlyArray<string | ReasonedRule>;
  /** Paths with no access. */
  readonly deny?: ReadonlyArray<string | ReasonedRule>;
  /** Paths that cannot be written. This grants nothing. */
  readonly read_only?: ReadonlyArray<string | ReasonedRule>;
  /** Names that programs outside the sandbox run or obey. */
  readonly protect?: ReadonlyArray<string | ReasonedRule>;
  /** Protect those names even where the sandbox made them. */
  readonly protect_own?: boolean;
  /** Whether this file's grants follow every symlink. */
  readonly follow_links?: boolean;
  /** Folders to make before the command starts. This grants nothing. */
  readonly mkdir?: ReadonlyArray<string | ReasonedRule>;
  /** Paths at which no name is protected. */
  readonly protect_except?: ReadonlyArray<string | ReasonedRule>;
  /** Folders that may be listed, with nothing in them granted. */
  readonly list?: ReadonlyArray<string | ReasonedRule>;
  /** Paths that look missing where no grant covers them. */
  readonly absent?: ReadonlyArray<string | ReasonedRule>;
  /** Names with no access, unless the sandbox made the file or git holds it. */
  readonly secret?: ReadonlyArray<string | ReasonedRule>;
  /** Names that count as secret if a secret is found in the file. */
  readonly screen?: ReadonlyArray<string | ReasonedRule>;
  /** Paths at which no name is secret. */
  readonly secret_except?: ReadonlyArray<string | ReasonedRule>;
  /** Make your tools readable, and give them copies of their settings. */
  readonly tools?: boolean;
  /** Let a file with several hard links be changed only if the sandbox made it. */
  readonly protect_hard_links?: boolean;
}

export interface ExecSection {
  /** Programs that may not be run. A copy or an interpreter gets past this. */
  readonly deny?: ReadonlyArray<string | ReasonedRule>;
}

export interface UnixSection {
  /** Unix sockets to connect to, by path or as @NAME. */
  readonly connect?: ReadonlyArray<string | ReasonedRule>;
}

export interface NetworkSection {
  /** Hosts to reach, as [tcp://|udp://|icmp://]HOST[:PORT]. */
  readonly allow?: ReadonlyArray<string | ReasonedRule>;
  /** Hosts that nothing allows. */
  readonly deny?: ReadonlyArray<string | ReasonedRule>;
  /** Addresses and ports at which other machines are let in. */
  readonly listen?: ReadonlyArray<string | ReasonedRule>;
  /** The proxy to go through, as http://HOST:PORT. */
  readonly proxy?: string;
  /** Hosts to reach without the proxy. */
  readonly no_proxy?: ReadonlyArray<string | ReasonedRule>;
  /** Hosts to reach through a unix socket, as HOST PATH. */
  readonly socket_proxy?: ReadonlyArray<string | ReasonedRule>;
}

export interface EnvSection {
  /** Variables to remove. */
  readonly deny?: ReadonlyArray<string | ReasonedRule>;
  /** Variables to keep all the same. */
  readonly keep?: ReadonlyArray<string | ReasonedRule>;
  /** Variables to set, as NAME=value. */
  readonly set?: ReadonlyArray<string | ReasonedRule>;
  /** Remove the variables that look secret. */
  readonly deny_secrets?: boolean;
}

export interface AuditSection {
  /** Paths whose refusals are recorded but not displayed. */
  readonly quiet?: ReadonlyArray<string | ReasonedRule>;
  /** Operations to report even when they are allowed. */
  readonly record?: ReadonlyArray<string | ReasonedRule>;
  /** In a guardrail, an attachment or a container: report, and refuse nothing. */
  readonly only?: boolean;
}

export interface LimitsSection {
  /** The most memory, as in 4G. */
  readonly memory?: string | number;
  /** The most processes and threads at one time. */
  readonly pids?: string | number;
  /** How many CPUs' worth of time. */
  readonly cpus?: string | number;
  /** How long it may run, as in 30m. */
  readonly time?: string | number;
}

export interface AttachSection {
  /** In an attachment: its cgroup. */
  readonly cgroup?: string;
}

export interface StateSection {
  /** The agents that get a folder of their own: claude, codex or gemini. */
  readonly agents?: ReadonlyArray<string | ReasonedRule>;
}

export interface HttpSection {
  /** Requests to allow, as METHODS HOST[:PORT]/PATH. */
  readonly allow?: ReadonlyArray<string | ReasonedRule>;
  /** Requests that nothing allows. */
  readonly deny?: ReadonlyArray<string | ReasonedRule>;
  /** Requests that wait for a question's answer. */
  readonly ask?: ReadonlyArray<string | ReasonedRule>;
  /** Hosts that are never decrypted. */
  readonly opaque?: ReadonlyArray<string | ReasonedRule>;
  /** Files of certificates for the sandbox's programs to trust as well. */
  readonly extra_roots?: ReadonlyArray<string | ReasonedRule>;
}

export interface ContainerSection {
  /** In a container's policy: the namespaces whose pods may choose it. */
  readonly namespaces?: ReadonlyArray<string | ReasonedRule>;
}

export interface Policy {
  /** The version of the format. */
  readonly version?: 1;
  /** The presets or files that this builds on. */
  readonly extends?: ReadonlyArray<string>;
  /** Credentials that the command can use but not read. */
  readonly secrets?: ReadonlyArray<Secret>;
  readonly files?: FilesSection;
  readonly exec?: ExecSection;
  readonly unix?: UnixSection;
  readonly network?: NetworkSection;
  readonly env?: EnvSection;
  readonly audit?: AuditSection;
  readonly limits?: LimitsSection;
  readonly attach?: AttachSection;
  readonly state?: StateSection;
  readonly http?: HttpSection;
  readonly container?: ContainerSection;
}

export interface Container {
  readonly id?: string;
  readonly name?: string;
  readonly image?: string;
  readonly pod?: string;
  readonly namespace?: string;
  readonly policy?: string;
}

export interface Event {
  /** 1. Ignore the fields and operations that you do not know. */
  readonly version: number;
  /** When it happened, in UTC. */
  readonly time: string;
  /** The machine's name. */
  readonly host: string;
  /** The sandbox's name, which a later run may reuse. */
  readonly sandbox: string;
  /** The sandbox's random id. */
  readonly sandbox_id: string;
  /** Its number among the sandbox's events, from 1. */
  readonly seq: number;
  /** What the engine says of the container. */
  readonly container?: Container;
  /** What was decided. A notice and a count of lost events have none. */
  readonly decision?: "deny" | "audit" | "allow" | "ask";
  /** The id of a question. */
  readonly id?: string;
  /** The operation, such as file.read or net.connect. */
  readonly op: string;
  /** The method of a request. */
  readonly method?: string;
  /** What it acted on. The command chose it, so escape it before you show it. */
  readonly target?: string;
  /** The exact bytes, where target is not UTF-8. */
  readonly target_hex?: string;
  /** The new name, for a rename or a link. */
  readonly destination?: string;
  /** The exact bytes, where destination is not UTF-8. */
  readonly destination_hex?: string;
  /** The host name of a connection. */
  readonly name?: string;
  /** The exact bytes, where name is not UTF-8. */
  readonly name_hex?: string;
  /** A command's arguments, with secrets masked. */
  readonly argv?: ReadonlyArray<string>;
  /** The settings of git's that would go or come. */
  readonly difference?: ReadonlyArray<string>;
  /** Which policy decided: run, guardrail:NAME, attachment:NAME or an enclosing sandbox. */
  readonly layer?: string;
  /** The rule or the reason. For a question, the rule that allowing it would add. */
  readonly rule?: string;
  /** In a notice, the SHA-256 of the policy's rules. */
  readonly policy?: string;
  /** A notice's text. */
  readonly message?: string;
  /** The process, as the host sees it. */
  readonly pid?: number;
  /** Its parent. */
  readonly ppid?: number;
  /** Its user. */
  readonly uid?: number;
  /** Its program. */
  readonly exe?: string;
  /** The exact bytes, where exe is not UTF-8. */
  readonly exe_hex?: string;
  /** The parent's program, for a recorded exec. */
  readonly parent_exe?: string;
  /** The exact bytes, where parent_exe is not UTF-8. */
  readonly parent_exe_hex?: string;
  /** In an attachment's event, whether the process is in a sandbox too. */
  readonly confined?: boolean;
  /** At a sandbox's end, the sum of its events' counts. */
  readonly total?: number;
  /** A heartbeat's finding. */
  readonly proven?: boolean;
  /** How many times it happened. */
  readonly count: number;
  /** Whether programs meet this refusal in passing, so that it is not displayed. */
  readonly quiet?: boolean;
  /** Whether a path or the arguments were cut short. */
  readonly truncated?: boolean;
}
