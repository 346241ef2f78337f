#pragma once

#include <sqlite3.h>

#include <filesystem>

#include "base/error.hpp"

namespace fabricast {

/// Runs `sql` on the database at `path`, creating the database if necessary.
inline void execute_sqlite_script(const std::filesystem::path& path, const char* sql) {
  sqlite3* database = nullptr;
  sqlite3_open(path.c_str(), &database);
  sqlite3_exec(database, "PRAGMA synchronous = OFF", nullptr, nullptr, nullptr);
  const int status = sqlite3_exec(database, sql, nullptr, nullptr, nullptr);
  sqlite3_close(database);
  ensure(status == SQLITE_OK, "a fixture's SQL runs");
}

}  // namespace fabricast
