#pragma once

#include <string>

#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::server {

// Each throws Error, naming the field, for a request that is wrong in itself.

void CheckDigest(const std::string& digest);
void CheckRequest(const v1::FindMissingBlobsRequest& request);
void CheckRequest(const v1::UploadBlobRequest& first);
void CheckRequest(const v1::ReportHintsRequest& request);
void CheckRequest(const v1::RevokeBestRequest& request);

}  // namespace tunefleet::server
