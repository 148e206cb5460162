#pragma once

namespace hone::cli {

// 0 is success, 1 a failed verdict or run, and 2 bad usage or configuration.
int main(int argc, char** argv);

}  // namespace hone::cli
