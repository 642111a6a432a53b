import { testCases } from "./suite.js";

testCases("expressions", "external");
