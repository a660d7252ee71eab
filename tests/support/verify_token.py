"""Signs a token's URL again with botocore, and fails unless the signatures agree."""

import base64
import sys
from urllib.parse import parse_qs

import boto3
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest

token, cluster = sys.argv[1:]
url = base64.urlsafe_b64decode(token + "==").decode()
query = parse_qs(url.partition("?")[2])
assert query["X-Amz-SignedHeaders"] == ["host;x-k8s-aws-id"], query

request = AWSRequest("GET", url, headers={"x-k8s-aws-id": cluster})
request.url = url.replace("&X-Amz-Signature=" + query["X-Amz-Signature"][0], "")
request.context["timestamp"] = query["X-Amz-Date"][0]
signer = SigV4QueryAuth(boto3.Session().get_credentials(), "sts", "us-east-1")
to_sign = signer.string_to_sign(request, signer.canonical_request(request))
assert signer.signature(to_sign, request) == query["X-Amz-Signature"][0]
