#pragma once

namespace hone {

// The main function of a worker process: answers the requests of worker/protocol.h until its parent has gone.
int serve_worker();

}  // namespace hone
