#pragma once

#include <string_view>
#include <variant>

#include "protocol/control.h"
#include "protocol/gateway.h"
#include "protocol/library.h"
#include "protocol/records.h"
#include "protocol/worker.h"

namespace cordon {

// The position in this list is the message's number on the wire: add at the end.
using AnyMessage =
    std::variant<Failure, Done, StartRequest, ResumeRequest, FinishRequest, TailRequest, ListRequest,
                 KillRequest, DescribeRequest, Started, Finished, SandboxList, Description, Event,
                 SandboxRecord, GatewaySetup, GatewayReady, ChangeRequest, Outdated, AdminLayersRequest,
                 LogRequest, StatusRequest, AttachRequest, DetachRequest, ReloadRequest, Notes, EventPage,
                 Status, ScreenRequest, Screened, SpawnRequest, AllowRequest, SignalRequest, Exited,
                 CompileRequest, ResolveRequest, CompileReply, ConfigurationRequest, Configuration,
                 DecodeRequest, StoreRequest, StoreSize, SearchRequest, FormatRequest, Formatted, Health,
                 HealthReport, HostRequest, Host, QuestionRequest, AnswerRequest, VetRequest, Vetted,
                 JoinRequest, Joined, ContainerRequest, ViewRequest, View>;

// Its members are out of line, or each file that handles a message would compile them for every kind.
struct Message : AnyMessage {
  using AnyMessage::AnyMessage;
  Message(const Message& other);
  Message(Message&& other) noexcept;
  Message& operator=(const Message& other);
  Message& operator=(Message&& other) noexcept;
  ~Message();
};

std::string encode(const Message& message);
// Throws for anything malformed.
Message decode(std::string_view bytes);

}  // namespace cordon
