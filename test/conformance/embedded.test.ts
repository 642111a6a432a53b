import { testCases } from "./suite.js";

testCases("scenarios/core", "embedded");
