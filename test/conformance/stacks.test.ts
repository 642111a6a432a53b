import { testCases } from "./suite.js";

testCases("stacks", "external");
