import { expect, onTestFinished, test } from "vitest";
import { writeGeneratedFile } from "../../../src/engine/plan/generate/write.js";
import { factoryOf, mirroredExecutable } from "../../providers/support.js";
import { startMoto } from "../../support/moto.js";
import { providerMirror } from "../../support/toolchain.js";
import { Project } from "./project.js";

const AWS = "registry.opentofu.org/hashicorp/aws";
providerMirror({ aws: true });

// Terraform 1.15.5's own blocks for these three types fail to plan.
test("a query of the AWS provider generates blocks that import with no other change", async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  const providers = new Map([[AWS, await factoryOf(AWS, mirroredExecutable("aws"))]]);
  const header = `provider "aws" {
    region                  = "eu-west-1"
    access_key              = "test"
    secret_key              = "test"
    skip_metadata_api_check = true
    endpoints {
      ${["ec2", "iam", "ssm", "sts"].map((name) => `${name} = "${moto.env.AWS_ENDPOINT_URL}"`).join("\n")}
    }
  }\n`;
  await new Project(providers).apply(`${header}
    resource "aws_vpc" "a" { cidr_block = "10.1.0.0/16" }
    resource "aws_subnet" "a" {
      vpc_id     = aws_vpc.a.id
      cidr_block = "10.1.1.0/24"
    }
    resource "aws_ssm_parameter" "a" {
      name  = "/db/password"
      type  = "SecureString"
      value = "correct-horse"
    }`);
  const queries = `
    list "aws_vpc" "all" { provider = aws }
    list "aws_ssm_parameter" "all" { provider = aws }
    list "aws_subnet" "of" {
      provider = aws
      for_each = toset([for vpc in list.aws_vpc.all.data : vpc.identity.id])
      config {
        filter {
          name   = "vpc-id"
          values = [each.key]
        }
      }
    }`;
  const project = new Project(providers);
  const options = { query: true, generateConfig: true, planOnly: true };
  const found = await project.apply(header, { ...options, files: { "a.tfquery.hcl": queries } });
  const file = [...writeGeneratedFile(found.plan?.generated ?? [])].join("");
  expect(file).not.toContain("horse");
  expect((await project.apply(header, { files: { "generated.tf": file } })).actions).toEqual({});
  expect(project.objects()).toEqual(["aws_ssm_parameter.all_0", "aws_subnet.of_0_0", "aws_vpc.all_0"]);
  expect((await project.apply(header, { ...options, files: { "a.tfquery.hcl": queries } })).plan?.generated).toEqual(
    [],
  );
});
