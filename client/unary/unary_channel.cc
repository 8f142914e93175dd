#include "client/unary/unary_channel.h"

#include <fmt/core.h>
#include <nghttp2/nghttp2.h>

#include <charconv>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "platform/dial/wire.h"

namespace tunefleet::client {
namespace {

// A message travels after a byte that says whether it is compressed, and its length, big-endian.
constexpr std::size_t kPrefixBytes = 5;
constexpr std::size_t kLargestReplyBytes = 16 << 20;
constexpr std::size_t kLongestStatusMessageBytes = 2000;

std::string PrefixFor(std::size_t length) {
  std::string prefix(1, '\0');
  for (const int shift : {24, 16, 8, 0}) prefix += static_cast<char>(length >> shift);
  return prefix;
}

std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    std::uint8_t byte = 0;
    const bool is_escape =
        text.size() >= 3 && text[0] == '%' &&
        std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    decoded += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return CleanText(decoded, kLongestStatusMessageBytes);
}

std::string_view TextAt(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// nghttp2 copies the texts, and does not change them.
nghttp2_nv HeaderField(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

Error Unusable(const std::string& cause) { return {Error::Code::kUnavailable, cause}; }

}  // namespace

// One call, as nghttp2's callbacks see it.
struct Exchange {
  // The reply, or else what the status says.
  [[nodiscard]] std::string Outcome() const {
    if (status == "3") throw BadInput(PercentDecoded(message));
    if (status == "5") throw Error(Error::Code::kNotFound, PercentDecoded(message));
    if (status == "12") throw Unusable("it does not know this call; is it an older release?");
    if (status.empty()) throw Unusable("it ended the call without a gRPC status");
    if (status != "0") throw Unusable("it refused: " + PercentDecoded(message));
    if (received.size() < kPrefixBytes ||
        !received.starts_with(PrefixFor(received.size() - kPrefixBytes))) {
      throw Unusable("its reply is not one message");
    }
    return received.substr(kPrefixBytes);
  }

  std::string_view unsent;
  std::string received;
  std::string status;
  std::string message;
  bool has_headers = false;
  bool is_closed = false;
};

namespace {

// No exception may pass through nghttp2.
template <typename Change>
int ChangeExchange(nghttp2_session* session, std::int32_t stream, Change change) noexcept {
  auto* exchange = static_cast<Exchange*>(nghttp2_session_get_stream_user_data(session, stream));
  try {
    if (exchange != nullptr) change(*exchange);
    return 0;
  } catch (const std::exception&) {
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }
}

int OnHeader(nghttp2_session* session, const nghttp2_frame* frame, const std::uint8_t* name,
             std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
             std::uint8_t /*flags*/, void* /*context*/) {
  return ChangeExchange(session, frame->hd.stream_id, [&](Exchange& exchange) {
    exchange.has_headers = true;
    if (TextAt(name, name_size) == "grpc-status") exchange.status = TextAt(value, value_size);
    if (TextAt(name, name_size) == "grpc-message") exchange.message = TextAt(value, value_size);
  });
}

int OnData(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t stream,
           const std::uint8_t* data, std::size_t size, void* /*context*/) {
  return ChangeExchange(session, stream,
                        [&](Exchange& exchange) { exchange.received += TextAt(data, size); });
}

int OnClose(nghttp2_session* session, std::int32_t stream, std::uint32_t /*error*/,
            void* /*context*/) {
  return ChangeExchange(session, stream, [](Exchange& exchange) { exchange.is_closed = true; });
}

ssize_t GiveRequest(nghttp2_session* /*session*/, std::int32_t /*stream*/, std::uint8_t* buffer,
                    std::size_t room, std::uint32_t* flags, nghttp2_data_source* source,
                    void* /*context*/) {
  std::string_view& unsent = static_cast<Exchange*>(source->ptr)->unsent;
  const std::size_t size = unsent.copy(reinterpret_cast<char*>(buffer), room);
  unsent.remove_prefix(size);
  if (unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
  return static_cast<ssize_t>(size);
}

template <typename Result>
Result RequireHttp2(Result result) {
  if (result >= 0) return result;
  throw Unusable(fmt::format("HTTP/2: {}", nghttp2_strerror(static_cast<int>(result))));
}

std::string AuthorityOf(const ServerAddress& address) {
  if (address.host.empty()) return "localhost";
  if (address.host.find(':') == std::string::npos) {
    return fmt::format("{}:{}", address.host, address.port);
  }
  return fmt::format("[{}]:{}", address.host.substr(0, address.host.find('%')), address.port);
}

}  // namespace

class UnaryChannel::Session {
 public:
  Session(const ServerAddress& address, Deadline deadline, const Credentials& credentials)
      : authority_(AuthorityOf(address)),
        authorization_(credentials.Authorization()),
        wire_(address, credentials, deadline) {
    nghttp2_session_callbacks* callbacks = nullptr;
    RequireHttp2(nghttp2_session_callbacks_new(&callbacks));
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnClose);
    nghttp2_session* made = nullptr;
    const int status = nghttp2_session_client_new(&made, callbacks, nullptr);
    nghttp2_session_callbacks_del(callbacks);
    RequireHttp2(status);
    http2_.reset(made);
    RequireHttp2(nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, nullptr, 0));
  }

  std::string Call(const std::string& method, std::string_view request, Deadline deadline) {
    CallUntil(exchange_.is_closed, method, request, deadline);
    return exchange_.Outcome();
  }

  Fd LeavePending(const std::string& method, std::string_view request, Deadline deadline) {
    CallUntil(exchange_.has_headers, method, request, deadline);
    const bool is_pending =
        !exchange_.is_closed && exchange_.status.empty() && exchange_.received.empty();
    return is_pending ? wire_.TakeQuietSocket() : Fd();
  }

 private:
  // `is_enough` is a part of the exchange. The call's end always is enough.
  void CallUntil(const bool& is_enough, const std::string& method, std::string_view request,
                 Deadline deadline) {
    const std::string body = PrefixFor(request.size()).append(request);
    exchange_ = {};
    exchange_.unsent = body;
    std::vector fields = {HeaderField(":method", "POST"),
                          HeaderField(":scheme", wire_.is_tls() ? "https" : "http"),
                          HeaderField(":path", method),
                          HeaderField(":authority", authority_),
                          HeaderField("content-type", "application/grpc"),
                          HeaderField("te", "trailers")};
    if (!authorization_.empty()) fields.push_back(HeaderField("authorization", authorization_));
    nghttp2_data_provider provider{};
    provider.source.ptr = &exchange_;
    provider.read_callback = GiveRequest;
    RequireHttp2(nghttp2_submit_request(http2_.get(), nullptr, fields.data(), fields.size(),
                                        &provider, &exchange_));
    while (true) {
      Send(deadline);
      if (exchange_.is_closed) return;
      if (nghttp2_session_want_read(http2_.get()) == 0) throw Unusable("it does not speak gRPC");
      Receive(deadline);
      if (exchange_.is_closed || is_enough) return;
      if (exchange_.received.size() > kLargestReplyBytes) throw Unusable("its reply is too long");
    }
  }

  // All frames that are due, in one write, so that a call is one packet.
  void Send(Deadline deadline) {
    std::string due;
    const std::uint8_t* frame = nullptr;
    while (const ssize_t size = RequireHttp2(nghttp2_session_mem_send(http2_.get(), &frame))) {
      due += TextAt(frame, size);
    }
    wire_.Send(due, deadline);
  }

  void Receive(Deadline deadline) {
    const std::string bytes = wire_.Receive(deadline);
    RequireHttp2(nghttp2_session_mem_recv(
        http2_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
  }

  std::string authority_;
  std::string authorization_;
  Wire wire_;
  Exchange exchange_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> http2_{nullptr, nghttp2_session_del};
};

UnaryChannel::UnaryChannel(const ServerAddress& address, Deadline deadline,
                           const Credentials& credentials)
    : session_(std::make_unique<Session>(address, deadline, credentials)) {}

UnaryChannel::~UnaryChannel() = default;

std::string UnaryChannel::Call(const std::string& method, std::string_view request,
                               Deadline deadline) {
  return session_->Call(method, request, deadline);
}

Fd UnaryChannel::LeavePending(const std::string& method, std::string_view request,
                              Deadline deadline) {
  return session_->LeavePending(method, request, deadline);
}

}  // namespace tunefleet::client
