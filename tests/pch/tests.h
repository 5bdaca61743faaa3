// Precompiled for the unit tests.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/pch/standard.h"
