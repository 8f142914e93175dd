#pragma once

#include "client/tunectl/context.h"
#include "platform/flags/command.h"

// Each declares its flags and action on `command`. It lives in the file of its name, and has a line
// in the table in main.cc.
namespace tunefleet::client {

void DeclareAgents(Command& command, Context& context);
void DeclareBest(Command& command, Context& context);
void DeclareCancel(Command& command, Context& context);
void DeclareCheck(Command& command, Context& context);
void DeclareCompare(Command& command, Context& context);
void DeclareCompletion(Command& command, Context& context);
void DeclareDelete(Command& command, Context& context);
void DeclareDoctor(Command& command, Context& context);
void DeclareExport(Command& command, Context& context);
void DeclareFinish(Command& command, Context& context);
void DeclareGc(Command& command, Context& context);
void DeclareHash(Command& command, Context& context);
void DeclareHistory(Command& command, Context& context);
void DeclareImport(Command& command, Context& context);
void DeclareInit(Command& command, Context& context);
void DeclareJobs(Command& command, Context& context);
void DeclareLocal(Command& command, Context& context);
void DeclareMisses(Command& command, Context& context);
void DeclareReport(Command& command, Context& context);
void DeclareRevoke(Command& command, Context& context);
void DeclareSchema(Command& command, Context& context);
void DeclareSelftest(Command& command, Context& context);
void DeclareSimulate(Command& command, Context& context);
void DeclareSpace(Command& command, Context& context);
void DeclareStatus(Command& command, Context& context);
void DeclareSubmit(Command& command, Context& context);
void DeclareToken(Command& command, Context& context);
void DeclareTrials(Command& command, Context& context);
void DeclareWatch(Command& command, Context& context);

}  // namespace tunefleet::client
