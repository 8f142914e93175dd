#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <memory>
#include <string>
#include <utility>

#include "client/connection/connection.h"

// The shapes of call that the services share. For this folder only: it includes gRPC.
namespace tunefleet::client {

template <typename Stub, typename Request, typename Response>
using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

template <typename Stub, typename Request, typename Response>
Response CallOnce(Connection& connection, Method<Stub, Request, Response> method,
                  const Request& request) {
  Response response;
  connection.Call([&](const std::shared_ptr<grpc::Channel>& channel, grpc::ClientContext& context) {
    Stub stub(channel);
    return (stub.*method)(&context, request, &response);
  });
  return response;
}

// Hands `take` each page of a list, until it returns false or the list ends.
template <typename Stub, typename Request, typename Response, typename Take>
void CallForPages(Connection& connection, Method<Stub, Request, Response> method, Request request,
                  Take take) {
  while (true) {
    Response page = CallOnce(connection, method, request);
    if (!take(page) || page.next_page_token().empty()) return;
    request.set_page_token(page.next_page_token());
  }
}

// Moves a page's items to the end of `all`, and returns whether it has fewer than `limit`.
template <typename List, typename Page>
bool Collect(List& all, Page& items, std::size_t limit = std::string::npos) {
  for (auto& item : items) {
    if (all.size() < limit) all.push_back(std::move(item));
  }
  return all.size() < limit;
}

}  // namespace tunefleet::client
