import { testCases } from "./suite.js";

testCases("scenarios", "external");
