# Sends an order to a URL through a rule, and prints the ids to explain.
# Start "ledgerbus serve --allow-local-targets", then run: python3 first_rule.py URL [ENDPOINT]
import json
import sys

import boto3

events = boto3.client(
    "events",
    endpoint_url=sys.argv[2] if len(sys.argv) > 2 else "http://127.0.0.1:4710",
    region_name="us-east-1",
    aws_access_key_id="me",
    aws_secret_access_key="anything",
)

connection = events.create_connection(
    Name="shipping",
    AuthorizationType="API_KEY",
    AuthParameters={"ApiKeyAuthParameters": {"ApiKeyName": "x-api-key", "ApiKeyValue": "demo"}},
)
destination = events.create_api_destination(
    Name="shipping",
    ConnectionArn=connection["ConnectionArn"],
    InvocationEndpoint=sys.argv[1],
    HttpMethod="POST",
)

events.create_event_bus(Name="shop")
events.put_rule(
    Name="big-orders",
    EventBusName="shop",
    EventPattern=json.dumps({"source": ["shop"], "detail": {"total": [{"numeric": [">", 100]}]}}),
)
events.put_targets(
    Rule="big-orders",
    EventBusName="shop",
    Targets=[
        {
            "Id": "shipping",
            "Arn": destination["ApiDestinationArn"],
            "RoleArn": "arn:aws:iam::000000000000:role/any",
            "InputTransformer": {"InputPathsMap": {"id": "$.detail.id"}, "InputTemplate": '{"order": <id>}'},
        }
    ],
)

for order in [{"id": "A-1", "total": 250}, {"id": "A-2", "total": 40}]:
    entry = {"EventBusName": "shop", "Source": "shop", "DetailType": "OrderPlaced", "Detail": json.dumps(order)}
    print(order["id"], events.put_events(Entries=[entry])["Entries"][0]["EventId"])
